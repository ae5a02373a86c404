# yaml-language-server: $schema=../reprobot.schema.json
# A busy public repository with ephemeral runners, PyTorch's own wheels, its labels and its tests.
version: 1

runners:
  cpu:
    runs-on: reprobot-cpu
    who: everyone
  cuda:
    runs-on: reprobot-cuda
    who: contributors

torch:
  versions: [nightly]
  cache-gb: 400
  # Each CUDA index has only some releases, so the sources are tried in order.
  sources:
    cpu:
      - {kind: index, url: "https://download.pytorch.org/whl/cpu"}
      - {kind: index, url: "https://download.pytorch.org/whl/nightly/cpu", nightly: true}
    cuda:
      - {kind: index, url: "https://download.pytorch.org/whl/cu130"}
      - {kind: index, url: "https://download.pytorch.org/whl/cu126"}
      - {kind: pypi}
      - {kind: index, url: "https://download.pytorch.org/whl/nightly/cu130", nightly: true}

sandbox:
  memory-mb: 16384

test-tree:
  git: https://github.com/pytorch/pytorch
  tag: v{version}

labels:
  preset: pytorch

sweep:
  issues: 100
  nightly: true
  backlog: true
