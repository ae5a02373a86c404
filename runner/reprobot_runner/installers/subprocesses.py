"""Runs trusted programs such as uv and git, with a time limit and cancellation."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_runner import cancellation

DOWNLOAD_SECONDS = 1800


def run(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], seconds: int = DOWNLOAD_SECONDS
) -> subprocess.CompletedProcess[str]:
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            # Keeps Ctrl-C from the program: if it died first, its source would seem to have failed.
            start_new_session=True,
        )
    except OSError as error:
        raise Fault(f"{command[0]} cannot be started: {error.strerror}", "Install it, or mend its path.") from None
    deadline = time.monotonic() + seconds
    with process:
        try:
            while time.monotonic() < deadline:
                cancellation.check()
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=cancellation.POLL_SECONDS)
                    return subprocess.CompletedProcess(command, process.returncode, output, errors)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    raise Fault(f"{command[0]} did not finish in {seconds} s", "Check this host's network and load, and run again.")
