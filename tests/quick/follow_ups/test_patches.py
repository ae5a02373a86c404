"""From a diff to the patched files of a private copy."""

import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from reprobot.planning.patches import read_patch
from reprobot_core.errors import Fault

ORIGINAL = "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n"
HUNK = "@@ -1,5 +1,5 @@\n a = 1\n b = 2\n-c = 3\n+c = 30\n d = 4\n e = 5\n"


def diff(path="torch/fold/rows.py", hunk=HUNK):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunk}"


@pytest.fixture
def patched(tmp_path):
    """Applies a diff to a small `torch` in a new process, and returns what the code then prints."""
    (tmp_path / "torch/fold").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").write_text("")
    rows = tmp_path / "torch/fold/rows.py"

    def run(text, installed=ORIGINAL, code="from torch.fold import rows; print(rows.c)"):
        rows.write_text(installed)
        changes = json.loads(json.dumps(list(map(asdict, read_patch(text).changes))))
        applying = f"from reprobot_harness.settings.patching import apply_patch; apply_patch({changes!r})"
        command = [sys.executable, "-B", "-c", f"{applying}; {code}"]
        done = subprocess.run(
            command, cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, capture_output=True, text=True, check=False
        )
        assert rows.read_text() == installed
        assert sorted(path.name for path in (tmp_path / "torch").rglob("*")) == ["__init__.py", "fold", "rows.py"]
        return done.stdout.strip() or done.stderr.splitlines()[-1]

    return run


@pytest.mark.parametrize(
    "installed", [ORIGINAL, f"# moved\n\n{ORIGINAL}", ORIGINAL.replace("a = 1", "a = 0")], ids=["same", "moved", "fuzz"]
)
def test_a_change_lands_in_the_copy_and_not_in_the_installation(patched, installed):
    assert patched(diff(), installed) == "30"


def test_a_diff_saved_with_crlf_is_the_same_diff():
    assert read_patch(diff().replace("\n", "\r\n")) == read_patch(diff())


def test_a_change_that_does_not_fit_is_named(patched):
    assert "line 1 of `torch/fold/rows.py` does not fit" in patched(diff(), ORIGINAL.replace("c = 3", "c = 9"))
    assert "`torch/gone.py` is not there" in patched(diff("torch/gone.py"))


def test_a_change_does_not_land_on_a_like_line_in_other_surroundings(patched):
    assert "does not fit" in patched(diff(), "x = 1\n\nc = 3\n\ny = 2\n")


def test_files_are_created_and_deleted(patched):
    created = "--- /dev/null\n+++ b/torch/new/cols.py\n@@ -0,0 +1 @@\n+n = 7\n"
    assert patched(created, code="from torch.new import cols; print(cols.n)") == "7"
    deleted = "--- a/torch/fold/rows.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a = 1\n"
    assert "cannot import name 'rows'" in patched(deleted)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("aten/src/ATen/Fold.cpp", "compiled code"),
        ("tools/autograd/derivatives.yaml", "compiled code"),
        ("torch/csrc/fold.h", "compiled code"),
        ("torch/fold.pyx", "compiled code"),
        ("torch/../../etc/profile", "not a plain edit"),
        ("/etc/profile", "no Python file"),
        ("test/test_fold.py", "no Python file"),
    ],
)
def test_what_cannot_be_tested_says_why(path, said):
    patch = read_patch(diff(path))
    assert said in patch.refusal
    assert not patch.changes


def test_tests_and_docs_beside_the_fix_are_left_out():
    patch = read_patch(diff("test/cpp/fold.cpp") + diff() + diff("docs/fold.md") + diff("functorch/dim.py"))
    assert [change.path for change in patch.changes] == ["torch/fold/rows.py", "functorch/dim.py"]


@pytest.mark.parametrize("text", ["just words", diff(hunk="@@ -1,9 +1,9 @@\n a = 1\n")])
def test_what_is_no_diff_is_refused_with_a_remedy(text):
    with pytest.raises(Fault, match="git diff"):
        read_patch(text)


def test_a_librarys_files_may_lie_under_src():
    patch = read_patch(diff("src/scores/mean.py") + diff("tests/test_mean.py") + diff(), ("scores",))
    assert [change.path for change in patch.changes] == ["scores/mean.py"]
