"""Takes what `mp.spawn` and `torchrun` print around a rank's failure out of pasted output."""

import re

_RAISED = re.compile(r"-- Process \d+ terminated with the following error:")
_WRAPPER = re.compile(r"[\w.]*(?:ProcessRaisedException|ProcessExitedException|ChildFailedError)\b|Exception: *$")
_CRASHED = re.compile(r"process \d+ terminated with signal (SIG\w+)|Signal \d+ \((SIG\w+)\) received by PID")
_NO_CRASH = ("SIGTERM", "SIGKILL", "SIGINT", "SIGHUP")
# Torchrun's summary, which holds a traceback only if the script asked for that.
_SUMMARY = re.compile(
    r"\S+ FAILED$|Failures:|Root Cause \(|\[\d+\]:$|<NO_OTHER_FAILURES>|(?:time|host|rank|exitcode) +: |error_file: "
    r"|traceback : (?!Traceback)"
)


def without_launcher(output: str) -> str:
    """Return the output as the failing rank alone would have printed it."""
    if not re.search(r"Process(?:Raised|Exited)Exception|ChildFailedError|terminated with |received by PID", output):
        return output
    kept: list[str] = []
    for line in output.split("\n"):
        bare = line.strip()
        crash = _CRASHED.search(bare)
        if _WRAPPER.match(bare) or _RAISED.match(bare) or crash:
            _drop_open_traceback(kept)
        elif not _SUMMARY.match(bare):
            kept.append(line)
        if crash and (name := crash[1] or crash[2]) not in _NO_CRASH:
            kept.append(f"A rank died of signal {name}")
    return "\n".join(kept)


def _drop_open_traceback(lines: list[str]) -> None:
    """Drop the launcher's own frames: a traceback at the end that no error has closed."""
    start = len(lines)
    while start and (lines[start - 1].startswith(" ") or not lines[start - 1].strip()):
        start -= 1
    if start and lines[start - 1].startswith("Traceback"):
        del lines[start - 1 :]
