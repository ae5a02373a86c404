"""Repeats a crash with Python's and torch's signal handlers on, to learn where it strikes."""

import re
from dataclasses import replace

from reprobot_core.follow_ups import CrashStacks
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.variations import run_varied

_PYTHON_FRAME = re.compile(r'(?m)^  File "(?:.*(?:site|dist)-packages/|.*/)(.{1,200})", line (\d{1,9}) in (.{1,100})$')
_NATIVE_FRAME = re.compile(r"(?m)^frame #\d+: (.{1,2000}?) \+ 0x[0-9a-f]+ \(0x[0-9a-f]+ in \S*?([^/\s]+)\)$")
# Frames without a name, the signal handler's and the interpreter's.
_NOT_TORCHS = re.compile(r"unknown|SignalHandler|^_{0,2}(?:Py|libc_)")
_MOST_FRAMES = 8


def investigate(runner: CellRunner) -> None:
    newest = runner.matrix.showing[-1] if runner.matrix.showing else None
    if newest is None or newest.run is None or newest.run.end != "signalled":
        return
    script = runner.plan.report.scripts[0]
    script = replace(script, variables=(*script.variables, ("PYTHONFAULTHANDLER", "1")))
    run, _ = run_varied(runner, newest.cell, script, newest.run.seed, False, native_stack=True)
    if run.end == "signalled":
        runner.record(crash_stacks=CrashStacks(newest.cell, _python_stack(run.output), _native_stack(run.output)))


def _python_stack(output: str) -> tuple[str, ...]:
    thread = output.rpartition("Fatal Python error")[2].partition("Current thread")[2].partition("\n\n")[0]
    frames = (":".join(frame) for frame in _PYTHON_FRAME.findall(re.sub(r".*/reprobot_harness/.*", "", thread)))
    return tuple(frame for frame in frames if not frame.startswith("<string>"))[:_MOST_FRAMES]


def _native_stack(output: str) -> tuple[str, ...]:
    """Return the named frames of the thread that crashed, which torch prints first, without the handler's own."""
    first = "frame #0" + output.partition("frame #0")[2].partition("frame #0")[0]
    frames = [
        (re.sub(r"(?<!anonymous namespace)\((?!anonymous).*", "", name), file)
        for name, file in _NATIVE_FRAME.findall(first)
    ]
    named = (f"{name[:150]} in {file[:50]}" for name, file in frames if not _NOT_TORCHS.search(name))
    return tuple(named)[:_MOST_FRAMES]
