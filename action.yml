name: reprobot
description: Runs the code in a PyTorch bug report across versions and settings, and comments what it found.

branding:
  icon: repeat
  color: orange

inputs:
  stage:
    description: >-
      `plan` reads the event, `run` runs one ticket on one device, `report` writes the comment,
      `recover` does the work of a report job that was cancelled or failed, and `worklist` writes a sweep's page.
    required: true
  ticket:
    description: >-
      For `run`, `report` and `recover`, the `ticket` of an entry in the outputs of `plan`.
      For `worklist`, its output `worklist`.
    default: ""
  device:
    description: "`cpu` or `cuda`. For `run`, the device to use. For `report` and `recover`, the one whose job is over."
    default: cpu
  token:
    description: The token for GitHub's API. The stage `run` never receives it.
    default: ${{ github.token }}
  python:
    description: Python 3.11 or later, with its venv module.
    default: python3

outputs:
  cpu:
    description: From `plan`, a JSON list of the CPU jobs, each with `issue`, `ticket`, `runs-on` and `minutes`.
    value: ${{ steps.hosted.outputs.cpu || '[]' }}
  cuda:
    description: From `plan`, the same list for CUDA.
    value: ${{ steps.hosted.outputs.cuda || '[]' }}
  reports:
    description: From `plan`, a JSON list of all tickets, each with `issue` and `ticket`.
    value: ${{ steps.hosted.outputs.reports || '[]' }}
  worklist:
    description: From `plan`, the `ticket` for the stage `worklist`. Empty unless this run is a sweep.
    value: ${{ steps.hosted.outputs.worklist }}
  verdict:
    description: From `report`, this run's verdict, such as `regression`. Empty if the ticket holds no report.
    value: ${{ steps.hosted.outputs.verdict }}
  causes:
    description: From `report`, a JSON list of the causes.
    value: ${{ steps.hosted.outputs.causes || '[]' }}
  pending:
    description: From `report`, a JSON list of the devices that are still running or wait for approval.
    value: ${{ steps.hosted.outputs.pending || '[]' }}
  comment-url:
    description: From `report`, the comment's URL. Empty if there is no comment.
    value: ${{ steps.hosted.outputs.comment-url }}

runs:
  using: composite
  steps:
    - name: Make a folder
      id: folder
      shell: bash
      run: echo "path=$(mktemp -d "$RUNNER_TEMP/reprobot.XXXXXXXX")" >> "$GITHUB_OUTPUT"

    - name: Let the report jobs that displaced ours finish
      if: inputs.stage == 'recover'
      shell: bash
      run: sleep 60

    - name: Download the plans
      if: inputs.stage != 'plan' && inputs.stage != 'worklist'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: reprobot-plans
        path: ${{ steps.folder.outputs.path }}/plans

    - name: Download the rows
      if: inputs.stage == 'worklist'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: reprobot-rows
        path: ${{ steps.folder.outputs.path }}/rows

    # A pattern, unlike a name, may match nothing. Each device has a folder that the other's files cannot enter.
    # Results that cannot be downloaded show as a dead job, and do not cost the other device its comment.
    - name: Download the CPU results
      if: inputs.stage == 'report' || inputs.stage == 'recover'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: reprobot-results-${{ inputs.ticket }}-cpu
        merge-multiple: true
        path: ${{ steps.folder.outputs.path }}/results/cpu

    - name: Download the CUDA results
      if: inputs.stage == 'report' || inputs.stage == 'recover'
      continue-on-error: true
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: reprobot-results-${{ inputs.ticket }}-cuda
        merge-multiple: true
        path: ${{ steps.folder.outputs.path }}/results/cuda

    - name: Plan, report or write the page
      id: hosted
      if: inputs.stage != 'run'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        REPROBOT_STAGE: ${{ inputs.stage }}
        REPROBOT_TICKET: ${{ inputs.ticket }}
        REPROBOT_DEVICE: ${{ inputs.device }}
        REPROBOT_FOLDER: ${{ steps.folder.outputs.path }}
        PYTHON: ${{ inputs.python }}
      run: |
        "$PYTHON" -I "$GITHUB_ACTION_PATH/bot/reprobot/action/bootstrap.py" hosted reprobot.action

    - name: Run
      if: inputs.stage == 'run'
      shell: bash
      env:
        TICKET: ${{ inputs.ticket }}
        DEVICE: ${{ inputs.device }}
        FOLDER: ${{ steps.folder.outputs.path }}
        PYTHON: ${{ inputs.python }}
      run: |
        exec "$PYTHON" -I "$GITHUB_ACTION_PATH/bot/reprobot/action/bootstrap.py" runner reprobot_runner \
          "$FOLDER/plans/$TICKET/plan.json" --device "$DEVICE" --out "$FOLDER/results.json"

    - name: Upload the plans
      if: inputs.stage == 'plan' && steps.hosted.outputs.reports != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-plans
        path: ${{ steps.folder.outputs.path }}/plans
        overwrite: true

    - name: Upload the rows
      if: inputs.stage == 'plan' && steps.hosted.outputs.worklist != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-rows
        path: ${{ steps.folder.outputs.path }}/rows
        # A job may wait a day for its runner.
        retention-days: 3
        overwrite: true

    - name: Upload the page
      if: inputs.stage == 'worklist'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-worklist
        path: ${{ steps.folder.outputs.path }}/worklist
        retention-days: 14
        overwrite: true

    - name: Upload the results, however far they got
      if: always() && inputs.stage == 'run'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-results-${{ inputs.ticket }}-${{ inputs.device }}
        path: ${{ steps.folder.outputs.path }}/results.json
        overwrite: true

    - name: Upload the comment, whether or not it was posted
      if: always() && (inputs.stage == 'report' || inputs.stage == 'recover')
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: reprobot-comment-${{ inputs.ticket }}-${{ inputs.device }}
        path: ${{ steps.folder.outputs.path }}/comment.md
        if-no-files-found: ignore
        overwrite: true
