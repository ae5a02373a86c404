"""The reporter's Python version, and the date of a report."""

import pytest

from reprobot.reading import read
from reprobot.thread import Thread
from tests.support.reading import SCRIPT, environment, fenced, report_of


def collected(python, torch="2.6.0"):
    return fenced(f"PyTorch version: {torch}\nIs debug build: False\nPython version: {python} (64-bit runtime)")


def failure_in(folder):
    return fenced(f'Traceback (most recent call last):\n  File "{folder}", line 9, in flip\nKeyError: 1')


IN_3_10 = failure_in("/opt/env/lib/python3.10/site-packages/torch/a.py")


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([collected("3.12.4 | packaged by conda-forge")], "3.12"),
        ([collected("3.9.18"), "A colleague sees it with Python 3.13.", IN_3_10], "3.9"),
        ([collected("3.9.18", torch="N/A"), IN_3_10], "3.10"),
        (["I am on python 3.13.1.", IN_3_10], "3.13"),
        (["It works with Python 3.11, but it fails with Python 3.12."], "3.12"),
        (["It works with Python 3.11."], ""),
        (["Our library supports Python 3.9+ and python>=3.8."], ""),
        (["### Environment", "- Python version (e.g., 3.9): 3.12.2"], "3.12"),
        (["### Versions", fenced("torch 2.6.0\npython 3.13")], "3.13"),
        ([IN_3_10], "3.10"),
        ([failure_in("/usr/local/lib/python3.13t/dist-packages/torch/a.py")], "3.13"),
        ([failure_in(r"C:\Programs\Python312\Lib\site-packages\torch\a.py")], "3.12"),
        (["The loss is 3.12 with Triton 3.10."], ""),
    ],
)
def test_the_reporters_python(parts, expected):
    assert report_of(fenced(SCRIPT), *parts).python_version == expected


@pytest.mark.parametrize(
    ("opened", "version", "expected"),
    [
        ("2025-01-02", "2.6.0.dev20241115+cpu", "2025-01-02"),
        ("", "2.6.0.dev20241115+cpu", "2024-11-15"),
        ("", "2.6.0.dev20241345", ""),
        ("", "2.6.0", ""),
    ],
)
def test_a_report_is_dated_by_its_issue_or_else_by_its_nightly(opened, version, expected):
    assert read(Thread("flip is broken", f"{fenced(SCRIPT)}\n{environment(version)}", date=opened)).date == expected
