"""`reprobot benchmark`: measures what forking saves on this machine, or how well slowdowns and leaks are told here."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

from reprobot.cli import local
from reprobot.planning.targets import resolve
from reprobot.rendering.markdown import table
from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_runner.diagnostics.benchmark import EAGER, INDUCTOR, Cost, further_run, measured
from reprobot_runner.diagnostics.calibration import calibration

_REPORT = """# Reshaping fails

```python
import torch
torch.ones(2).view(3)
```

```
RuntimeError: shape '[3]' is invalid for input of size 2
```
"""
# The built-in sweep holds each of these twice, with another number in the place of NUMBER.
_SWEPT = (
    _REPORT.replace("import torch", "import torch  # NUMBER"),
    "# A wrong sum\n\n```python\nimport torch\nprint(torch.ones(NUMBER).sum())\n```\n\n```\ntensor(NUMBER.)\n```\n",
    "# The compiled result is wrong\n\n```python\nimport torch\nf = lambda x: x.sin() * NUMBER\nx = torch.ones(64)\n"
    "torch.testing.assert_close(torch.compile(f)(x), f(x))\n```\n",
)
_REPROBOT = (sys.executable, "-m", "reprobot")


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--torch", default="2.13.0", metavar="VERSION")
    which.add_argument("--python", type=local.interpreter, metavar="PATH", help="an existing interpreter")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--runs", type=local.count(100), default=5, metavar="N", help="timed runs of each kind")
    parser.add_argument("--sweep", type=Path, metavar="FOLDER", help="sweep these reports, and not six built-in ones")
    parser.add_argument(
        "--measuring",
        type=local.count(1000),
        metavar="N",
        help="in place of timing forks, count the slowdowns and leaks called in N trials without and N/5 with one",
    )


def run(arguments: argparse.Namespace) -> int:
    target = Target("python1", arguments.python) if arguments.python else Target(resolve(arguments.torch, ()))
    if arguments.measuring:
        print(table(["Trial", "Reproduced", "Clean", "Undecided"], list(_calibrated(arguments, target))))
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "issue.md")
        report.write_text(_REPORT)
        rows = [
            [work, _shown(fresh), _shown(forked), f"{fresh.seconds / forked.seconds:.1f} times"]
            for work, (fresh, forked) in _comparisons(arguments, target, report)
        ]
        print(table(["Work", "New process", "Fork", "Faster"], rows))
        bare, extract = _median((sys.executable, "-c", "pass")), _median((*_REPROBOT, "extract", str(report)))
    print(f"\n`extract`: {extract * 1000:.0f} ms, {extract / bare:.1f} times a bare Python's {bare * 1000:.0f} ms")
    return 0


def _calibrated(arguments: argparse.Namespace, target: Target) -> Iterator[list[str]]:
    controls, planted = arguments.measuring, max(1, arguments.measuring // 5)
    with calibration(target, arguments.device) as bench:
        for name, count, size, trials in (
            ("a leak of 100 KB an iteration", bench.leaks, 100 << 10, planted),
            ("no leak", bench.leaks, 0, controls),
            ("a slowdown of 2 times", bench.slowdowns, 2, planted),
            ("no slowdown", bench.slowdowns, 1, controls),
        ):
            found = count(size, trials)
            print(f"With {name}: {dict(found)}", file=sys.stderr)
            yield [
                name,
                *map(str, (found["reproduced"], found["clean"], trials - found["reproduced"] - found["clean"])),
            ]


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.2f} s, {cost.peak_mb} MB"


def _comparisons(arguments: argparse.Namespace, target: Target, report: Path) -> Iterator[tuple[str, list[Cost]]]:
    for work, source in (("each further eager run", EAGER), ("each further Inductor run, new kernel", INDUCTOR)):
        print(f"Timing {work}", file=sys.stderr)
        ways = (RunnerSettings(fork=False), RunnerSettings(fork=True))
        yield work, [further_run(source, target, arguments.device, settings, arguments.runs) for settings in ways]
    if arguments.device == "cpu":
        print("Timing triage --repeat 20", file=sys.stderr)
        triage = ("triage", str(report), "--repeat=20")
        _command(("triage", str(report)), target, fork=True)  # fills the caches
        yield "`triage --repeat 20`, whole command", [_command(triage, target, fork) for fork in (False, True)]
        print("Timing a sweep", file=sys.stderr)
        folder = arguments.sweep or _built_in_reports(report.with_name("reports"))
        sweeps = [
            _command(("sweep", str(folder), f"--out={report.with_name(f'out-{fork}')}"), target, fork)
            for fork in (False, True)
        ]
        count = len(json.loads((report.with_name("out-True") / "issues.json").read_bytes()))
        yield f"`sweep` of {count} reports, whole command", sweeps


def _built_in_reports(folder: Path) -> Path:
    folder.mkdir()
    for number, text in enumerate(_SWEPT * 2, start=2):
        (folder / f"{number}.md").write_text(text.replace("NUMBER", str(number)))
    return folder


def _command(words: tuple[str, ...], target: Target, fork: bool) -> Cost:
    which = ("--python", target.python) if target.python else ("--torch", target.name)
    with tempfile.NamedTemporaryFile("w", suffix=".yml") as config, measured() as cost:
        print(f"run:\n  fork: {str(fork).lower()}", file=config, flush=True)
        _call((*_REPROBOT, *words, *which, "--device=cpu", f"--config={config.name}"))
    return cost


def _median(command: tuple[str, ...]) -> float:
    return statistics.median(timeit.repeat(lambda: _call(command), number=1, repeat=15))


def _call(command: tuple[str, ...]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Fault(f"A command of the benchmark failed: {done.stderr[-300:]}", "Run `reprobot doctor`.")
