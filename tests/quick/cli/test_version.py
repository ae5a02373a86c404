import tomllib

import pytest

from reprobot.action.bootstrap import ROOT
from reprobot.cli import main


def test_it_prints_the_projects_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert (stop.value.code, capsys.readouterr().out) == (0, f"reprobot {version}\n")
