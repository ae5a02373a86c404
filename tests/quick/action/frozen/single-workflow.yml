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
        uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: plan

  # The issue's code runs here, with no permission and no secret.
  cpu:
    name: "Run ${{ matrix.job.issue }} on cpu"
    needs: plan
    if: needs.plan.outputs.cpu != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.cpu) }}
    runs-on: ${{ matrix.job.runs-on }}
    timeout-minutes: ${{ matrix.job.minutes }}
    permissions: {}
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: run
          device: cpu
          ticket: ${{ matrix.job.ticket }}

  report-cpu:
    name: "Report ${{ matrix.job.issue }} after cpu"
    needs: [plan, cpu]
    if: always() && needs.plan.result == 'success' && needs.plan.outputs.reports != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.reports) }}
    concurrency:
      group: reprobot-${{ matrix.job.issue }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: report
          device: cpu
          ticket: ${{ matrix.job.ticket }}

  # A concurrency group keeps one waiting job, and cancels it when another comes. This does that job's work.
  recover-cpu:
    name: "Recover ${{ matrix.job.issue }} after cpu"
    needs: [plan, report-cpu]
    if: always() && (needs.report-cpu.result == 'cancelled' || needs.report-cpu.result == 'failure')
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.reports) }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: recover
          device: cpu
          ticket: ${{ matrix.job.ticket }}

  # The issue's code runs here, with no permission and no secret.
  cuda:
    name: "Run ${{ matrix.job.issue }} on cuda"
    needs: plan
    if: needs.plan.outputs.cuda != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.cuda) }}
    runs-on: ${{ matrix.job.runs-on }}
    timeout-minutes: ${{ matrix.job.minutes }}
    permissions: {}
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: run
          device: cuda
          ticket: ${{ matrix.job.ticket }}

  report-cuda:
    name: "Report ${{ matrix.job.issue }} after cuda"
    needs: [plan, cuda]
    if: always() && needs.plan.result == 'success' && needs.plan.outputs.cuda != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.cuda) }}
    concurrency:
      group: reprobot-${{ matrix.job.issue }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: report
          device: cuda
          ticket: ${{ matrix.job.ticket }}

  # A concurrency group keeps one waiting job, and cancels it when another comes. This does that job's work.
  recover-cuda:
    name: "Recover ${{ matrix.job.issue }} after cuda"
    needs: [plan, report-cuda]
    if: always() && (needs.report-cuda.result == 'cancelled' || needs.report-cuda.result == 'failure')
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.cuda) }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: example/reprobot@0000000000000000000000000000000000000000
        with:
          stage: recover
          device: cuda
          ticket: ${{ matrix.job.ticket }}
