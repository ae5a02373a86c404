# yaml-language-server: $schema=../reprobot.schema.json
# Runners that download no torch: every report runs on the same two builds, which are on the machine already.
version: 1

torch:
  pick-versions: false
  interpreters:
    stable: /opt/torch-stable/bin/python
    main: /opt/torch-main/bin/python

sandbox:
  kind: bubblewrap
