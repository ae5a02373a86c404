# yaml-language-server: $schema=../reprobot.schema.json
# One machine without a GPU. Nobody's code runs until a maintainer has looked at it.
version: 1

runners:
  cpu:
    runs-on: [self-hosted, reprobot-cpu]
    who: approved
