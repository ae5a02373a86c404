
  # After a sweep, this writes the page to work from, as the artifact reprobot-worklist.
  worklist:
    name: Worklist
    needs: [plan, report-cpu, report-cuda, recover-cpu, recover-cuda]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.worklist != '' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: read # the comments that this sweep has changed
    steps:
      - uses: %ACTION%
        with:
          stage: worklist
          ticket: ${{ needs.plan.outputs.worklist }}
