"""Short ways to write a report and read it."""

from reprobot.reading import read
from reprobot.thread import Thread

SCRIPT = "import torch\n\ncounts = torch.arange(5)\nprint(counts.flip(0))\n"


def fenced(text, label=""):
    return f"```{label}\n{text.strip(chr(10))}\n```"


def report_of(*parts, title="flip is broken", replies=()):
    return read(Thread(title, "\n\n".join(parts), tuple(replies)))


def script_of(*parts, **options):
    report = report_of(*parts, **options)
    assert report.status == "runnable", report
    return report.scripts[0]


def symptom_of(*parts, **options):
    return script_of(*parts, **options).symptom


def claims_of(*parts, **options):
    return script_of(*parts, **options).claims


def missing_of(*parts, **options):
    report = report_of(*parts, **options)
    assert report.status == "needs-repro", report
    return [(missing.kind, missing.what) for missing in report.missing]


def traceback(error, line="print(counts.flip(0))"):
    return f'Traceback (most recent call last):\n  File "bug.py", line 4, in <module>\n    {line}\n{error}'


def environment(version="2.6.0", cuda=False):
    lines = f"PyTorch version: {version}\nIs debug build: False\nIs CUDA available: {cuda}"
    return f"### Versions\n\n{fenced(lines)}"
