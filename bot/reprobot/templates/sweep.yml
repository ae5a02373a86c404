# Written by `reprobot init`. The schedule has a file of its own because GitHub disables a scheduled workflow in a
# fork, and in a public repository after 60 days without activity. Issues are still answered when it does.
name: reprobot sweep

on:
  %SCHEDULE%

permissions: {}

concurrency:
  group: reprobot-sweep

jobs:
  sweep:
    name: Sweep
    # The most that the called jobs may have. Each of them takes only what it names.
    permissions:
%PERMISSIONS%
    uses: ./.github/workflows/reprobot.yml
