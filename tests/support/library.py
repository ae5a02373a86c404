"""A small library on torch, with a git history, tagged releases and their wheels."""

import os
import subprocess

from tests.support.wheel_index import wheel

NAME = "tallykit"

_FILES = {
    "pyproject.toml": """
[build-system]
requires = ["setuptools>=70.1", "tallykit-stamp; python_version >= '3'", "never-published; python_version < '3'"]
build-backend = "setuptools.build_meta"
""",
    "setup.py": """
import tallykit_stamp
from setuptools import setup

setup(name="tallykit", version="1.2.0.dev0", packages=["tallykit"], install_requires=["torch>=2"])
""",
    "tests/test_total.py": """
import torch
import tallykit

def test_empty():
    assert not tallykit.__file__.startswith(("/test-tree", "/tmp/work"))
    assert tallykit.total(torch.empty(0)) == 0
""",
}
_TOTAL = "def total(values):\n    return values.sum()\n"
_BAD_TOTAL = "def total(values):\n    return values.sum() + 0 * values.max()\n"
_PEAK = "def peak(values):\n    return values.reshape(-1).max()\n"
_BAD_PEAK = "def peak(values):\n    return values.view(-1).max()\n"

# Each commit's subject, the library's code after it, and its tag.
HISTORY = (
    ("Start", _BAD_TOTAL + _PEAK, "v1.0.0"),
    ("Say what it is", f'"""Tallies."""\n{_BAD_TOTAL}{_PEAK}', ""),
    ("Flatten without a copy", f'"""Tallies."""\n{_BAD_TOTAL}{_BAD_PEAK}', ""),
    ("Release 1.1", f'"""Tallies of tensors."""\n{_BAD_TOTAL}{_BAD_PEAK}', "v1.1.0"),
    ("Accept empty tensors, for @someone", f'"""Tallies of tensors."""\n{_TOTAL}{_BAD_PEAK}', ""),
    ("Shorten the docstring", f'"""Tallies."""\n{_TOTAL}{_BAD_PEAK}', ""),
)
WHEELS = (
    wheel("tallykit_stamp", "1.0"),
    *(wheel(NAME, tag[1:], source, requires=["torch>=2"]) for _, source, tag in HISTORY if tag),
)
EMPTY = "max(): Expected reduction dim to be specified for input.numel() == 0."
STRIDED = "view size is not compatible with input tensor's size and stride"


def git(folder, *arguments):
    # With fixed dates the commits are the same in every run, so their builds stay in the cache.
    author = {"NAME": "Test", "EMAIL": "test@localhost", "DATE": "2026-01-01T00:00:00Z"}
    variables = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in author.items()}
    variables |= {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(["git", *arguments], cwd=folder, env=variables, text=True).strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def make_repository(folder):
    """Return the commits by their subjects. The default branch is not called `main`."""
    write(folder, _FILES)
    git(folder, "init", "--quiet", "--initial-branch=trunk")
    commits = {}
    for subject, source, tag in HISTORY:
        write(folder, {f"{NAME}/__init__.py": source})
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "-m", subject)
        if tag:
            git(folder, "tag", tag)
        commits[subject] = git(folder, "rev-parse", "HEAD")
    return commits


def report(call, message, words=""):
    script = f"```python\nimport torch\nimport {NAME}\n\nprint({NAME}.{call})\n```"
    versions = "### Environment\n\n- TallyKit version: 1.1.0\n- PyTorch version: 2.6.0"
    return f"It raises. {words}\n\n{script}\n\n```\nRuntimeError: {message}\n```\n\n{versions}"
