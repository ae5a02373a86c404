# Every key of version 1. Later releases must read this file as it is, so never edit it.
version: 1
bot-login: triage-app[bot]
runners:
  cpu:
    runs-on: [self-hosted, small]
    who: everyone
  cuda:
    runs-on: large
    who: contributors
torch:
  versions: [2.10, 2.9.1, latest, nightly]
  interpreters:
    main: /opt/main/bin/python
  pick-versions: off
  cache-gb: 100
  sources:
    cpu:
      - kind: conda-forge
      - kind: index
        url: https://wheels.example/nightly
        nightly: on
    cuda:
      - kind: pypi
packages:
  yaml: PyYAML
  timm: null
run:
  timeout: 60
  repeat: 2
  max-cells: 50
  investigations: [repeat, ladder, numerics, bisect, reduce]
  investigation-seconds: 300
  job-minutes: 45
  fork: false
  parallel: 3
sandbox:
  kind: docker
  docker-image: sandbox:1
  docker-runtime: runsc
  memory-mb: 4096
  processes: 256
  disk-mb: 1024
  output-kb: 32
test-tree:
  git: https://git.example/tensors
  tag: release-{version}
  path: ""
  packages: [pytest]
commands:
  reporter-runs-per-day: 3
  max-repeat: 20
  max-timeout: 600
  max-versions: 4
labels:
  preset: pytorch
  run: please run
  findings:
    reproduced: confirmed
    inductor: [compiler, backend]
    crash: []
  outcomes:
    wontfix: declined
sweep:
  issues: 7
  nightly: true
  backlog: true
