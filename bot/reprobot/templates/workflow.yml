# Written by `reprobot init`. The settings, runner labels included, are in .github/reprobot.yml.
# `reprobot init --update` rewrites this file, and keeps the steps, inputs and jobs that you add.
name: reprobot # zizmor: ignore[concurrency-limits] a group drops waiting jobs, so only the reports have one

on:
  issues:
    types: [opened, reopened, edited, labeled, unlabeled]
  issue_comment:
    types: [created, edited]
  # The daily sweep, from reprobot-sweep.yml.
  workflow_call:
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
    # A comment gets a job if it is new and may hold a command, or if it is the reporter's on an open issue.
    if: >-
      !github.event.issue
      || (!github.event.issue.pull_request && !github.event.issue.locked && github.event.sender.type != 'Bot'
      && (github.event.action == 'labeled' || github.event.action == 'unlabeled'
      || (github.event.issue.state == 'open' && github.event.issue.user.type != 'Bot'
      && (github.event_name == 'issues' || github.event.comment.user.login == github.event.issue.user.login))
      || (github.event.action == 'created'
      && (startsWith(github.event.comment.body, '/') || contains(github.event.comment.body, fromJSON('"\n/"'))
      || contains(github.event.comment.body, '/rerun') || contains(github.event.comment.body, '/triage')
      || contains(github.event.comment.body, '/bisect') || contains(github.event.comment.body, '/minimize')
      || contains(github.event.comment.body, '/symptom')))))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read # the config
      issues: write # reactions and replies to commands
    outputs:
      cpu: ${{ steps.plan.outputs.cpu }}
      cuda: ${{ steps.plan.outputs.cuda }}
      reports: ${{ steps.plan.outputs.reports }}
      worklist: ${{ steps.plan.outputs.worklist }}
    steps:
      - id: plan
        uses: %ACTION%
        with:
          stage: plan
