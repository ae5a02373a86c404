"""action.yml and its pins."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from reprobot.action.bootstrap import ROOT, SOURCES

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def test_no_expression_reaches_a_shell():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_the_token_is_withheld_from_the_stage_that_runs_issue_code():
    (holder,) = (step for step in ACTION["runs"]["steps"] if "token" in str(step).lower())
    assert holder["if"] == "inputs.stage != 'run'"


def test_only_the_download_of_results_may_fail():
    forgiven = [step["with"]["path"] for step in ACTION["runs"]["steps"] if step.get("continue-on-error")]
    assert [path.partition("}}/")[2] for path in forgiven] == ["results/cpu", "results/cuda"]


def test_every_input_and_output_is_documented():
    page = (ROOT / "docs/action.md").read_text()
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize("side", SOURCES)
def test_the_pins_satisfy_the_project_and_name_no_host(side):
    text = (ROOT / f"requirements/{side}.txt").read_text()
    pins = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", text))
    declared = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    allowed = {canonicalize_name(requirement.name): requirement.specifier for requirement in declared}
    for name in map(canonicalize_name, re.findall(r"(?m)^[\w-]+", (ROOT / f"requirements/{side}.in").read_text())):
        assert pins[name] in allowed[name], "run requirements/update"
    assert "://" not in text
