# Written by `reprobot init`. The settings, runner labels included, are in .github/reprobot.yml.
name: reprobot # zizmor: ignore[concurrency-limits] a group drops waiting jobs, so only the reports have one

on:
  issues:
    types: [opened, reopened, edited, labeled, unlabeled]
  issue_comment:
    types: [created, edited]
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:
    inputs:
      issues:
        description: Issue numbers, such as "12, 345". Leave it empty for a sweep.
        type: string
      dry-run:
        description: Post nothing, and put the results in the run's summary.
        type: boolean

permissions: {}

jobs:
  # No concurrency group here, so that a later event never displaces a waiting command.
  plan:
    name: Plan
    if: >-
      !github.event.issue.pull_request && !github.event.issue.locked
      && (!github.event.issue || github.event.sender.type != 'Bot')
      && (github.event_name != 'issue_comment'
      || github.event.comment.user.login == github.event.issue.user.login
      || contains(github.event.comment.body, '/rerun') || contains(github.event.comment.body, '/triage')
      || contains(github.event.comment.body, '/bisect') || contains(github.event.comment.body, '/minimize'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # the config
      issues: write # reactions and replies to commands
    outputs:
      cpu: ${{ steps.plan.outputs.cpu }}
      cuda: ${{ steps.plan.outputs.cuda }}
      reports: ${{ steps.plan.outputs.reports }}
    steps:
      - id: plan
        uses: %ACTION%
        with:
          stage: plan
