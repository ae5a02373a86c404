
  # The issue's code runs here, with no permission and no secret.
  %DEVICE%:
    name: "Run ${{ matrix.job.issue }} on %DEVICE%"
    needs: plan
    if: needs.plan.outputs.%DEVICE% != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.%DEVICE%) }}
    runs-on: ${{ matrix.job.runs-on }}
    timeout-minutes: ${{ matrix.job.minutes }}
    permissions: {}
    steps:
      - uses: %ACTION%
        with:
          stage: run
          device: %DEVICE%
          ticket: ${{ matrix.job.ticket }}

  report-%DEVICE%:
    name: "Report ${{ matrix.job.issue }} after %DEVICE%"
    needs: [plan, %DEVICE%]
    if: always() && needs.plan.result == 'success' && needs.plan.outputs.%REPORTS% != '[]'
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.%REPORTS%) }}
    concurrency:
      group: reprobot-${{ matrix.job.issue }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: %ACTION%
        with:
          stage: report
          device: %DEVICE%
          ticket: ${{ matrix.job.ticket }}

  # A concurrency group keeps one waiting job, and cancels it when another comes. This does that job's work.
  recover-%DEVICE%:
    name: "Recover ${{ matrix.job.issue }} after %DEVICE%"
    needs: [plan, report-%DEVICE%]
    if: always() && (needs.report-%DEVICE%.result == 'cancelled' || needs.report-%DEVICE%.result == 'failure')
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.%REPORTS%) }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write # the comment and the labels
    steps:
      - uses: %ACTION%
        with:
          stage: recover
          device: %DEVICE%
          ticket: ${{ matrix.job.ticket }}
