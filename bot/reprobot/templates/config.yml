# reprobot reads this file from the default branch. A commented key shows its default, or an example.
version: 1

# `who` says whose code runs without a maintainer's approval: everyone, contributors (people with a merged
# commit) or approved (only maintainers' own).
# A maintainer approves a report by commenting /rerun, or by adding the label "reprobot: run".
# Choose `everyone` only for ephemeral runners that can reach nothing of value.
runners:
  cpu:
    runs-on: [self-hosted, reprobot-cpu]
    who: contributors
  # cuda:
  #   runs-on: [self-hosted, reprobot-cuda]
  #   who: approved

# In the repository of a library built on torch, its name on PyPI. Reports then run on its releases and on main.
# library:
#   name: my-library

# Models from the Hugging Face Hub that scripts may load.
# models:
#   allow: [openai-community/gpt2]

# Every report runs on the reporter's version, the latest release and an older one. `versions` adds to those.
# torch:
#   versions: [2.8.0]

# run:
#   timeout: 120
#   repeat: 1

# sandbox:
#   kind: auto
#   memory-mb: 8192

# More imports to allow: the import's name, then the distribution.
# packages:
#   yaml: PyYAML

# Where reports that give a test command run it.
# test-tree:
#   git: https://github.com/pytorch/pytorch
#   tag: v{version}

# commands:
#   reporter-runs-per-day: 5

# The preset `pytorch` uses PyTorch's own label names, and `none` sets no labels.
# labels:
#   preset: default

# The daily sweep re-tests reproduced issues on each new release. `backlog` also answers older issues.
# sweep:
#   issues: 20
#   backlog: false
