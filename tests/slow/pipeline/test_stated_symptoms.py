"""Symptoms that no report's text gives: a bare script's own error, and `--symptom`."""

import json

import pytest

from tests.support.pipeline import NEW, command_line, issue, triage

SOURCE = """\
import torch
spare = torch.zeros(3)
grid = torch.ones(2, 3)
print(spare.sum())
grid.view(4)
"""
ERROR = "shape '[4]' is invalid for input of size 6"
MISLEADING = issue("It fails.", SOURCE, "IndexError: index 9 is out of bounds for dimension 0 with size 2")
HERE = ("--torch", NEW, "--device", "cpu")


def test_the_error_of_a_bare_script_is_its_symptom(tmp_path):
    (tmp_path / "bug.py").write_text(SOURCE)
    answer = json.loads(command_line("triage", tmp_path / "bug.py", "--json", *HERE).stdout)
    assert answer["verdict"] == "reproduced"
    assert ERROR in answer["comment"].partition("<details>")[0]


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ([], "inconclusive"),
        (["--symptom", f"error {ERROR}"], "reproduced"),
        (["--symptom", "error is invalid"], "reproduced"),
        (["--symptom", "error RuntimeError"], "reproduced"),
        (["--symptom", "error the stride is negative"], "inconclusive"),
    ],
)
def test_a_stated_error_replaces_the_quoted_one(flags, verdict):
    assert triage(MISLEADING, NEW, flags=[*flags, "--repeat", 2])["verdict"] == verdict


def test_minimize_keeps_a_stated_error_and_ends_with_a_summary():
    done = command_line("minimize", "-", "--symptom", f"error {ERROR}", *HERE, text=MISLEADING)
    assert ".view(" in done.stdout
    assert "spare" not in done.stdout
    lines = len(done.stdout.splitlines())
    assert done.stderr.splitlines()[-1] == f"Shrunk from 5 lines to {lines}; it shows the symptom on torch {NEW}."
