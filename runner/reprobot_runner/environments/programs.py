"""Runs the trusted programs that provisioning needs."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.text import shorten

DOWNLOAD_SECONDS = 1800


def run(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], seconds: int = DOWNLOAD_SECONDS
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Fault(
            f"{command[0]} did not finish in {seconds} s", "Check this host's network and load, and run again."
        ) from None
    except OSError as error:
        raise Fault(f"{command[0]} cannot be started: {error.strerror}", "Install it, or mend its path.") from None


def last_words(done: subprocess.CompletedProcess[str]) -> str:
    lines = done.stderr.strip().splitlines()
    return shorten(without_secrets(lines[-1]), 300) if lines else f"exit code {done.returncode}"


def without_secrets(text: str) -> str:
    """Drop the credentials and the query from each URL: a fault may end up in a public comment."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s`')]*", r"\1", text)
