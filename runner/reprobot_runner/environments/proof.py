"""Asks an interpreter about itself, and keeps the answer beside the installation."""

import json
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from reprobot_core.errors import Fault
from reprobot_runner.environments import programs

Variables = tuple[tuple[str, str], ...]

_RECORD = "reprobot.json"


class Unproved(Fault):
    """An installation failed its trivial script."""


@dataclass(frozen=True)
class Facts:
    source: str
    torch: str
    python: str
    cuda: str
    # Versions by canonical name.
    distributions: dict[str, str]
    torch_requires: list[str]
    # The packages and shared libraries that the proof loaded.
    loaded: list[str]
    format: Literal[1] = 1

    def save(self, folder: Path) -> None:
        (folder / _RECORD).write_text(json.dumps(asdict(self)))

    @staticmethod
    def read(folder: Path) -> "Facts":
        return Facts(**json.loads((folder / _RECORD).read_bytes()))


def ask(python: Path, variables: Variables, task: str, arguments: Iterable[str] = ()) -> dict[str, Any]:
    """Run a function of `probe`, with as little of our environment as a sandbox would have."""
    source = Path(__file__).with_name("probe.py").read_text()
    with tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
        bare = {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": scratch, "TMPDIR": scratch, "USER": "reprobot"}
        done = programs.run([python, "-c", source, task, *arguments], Path(scratch), bare | dict(variables), 600)
    answers = [line for line in done.stdout.splitlines() if line.startswith('{"')]
    if done.returncode or not answers:
        raise Unproved(
            f"a trivial script ends in {programs.last_words(done)}",
            "Mend that installation, or put another source first in the config.",
        )
    answer: dict[str, Any] = json.loads(answers[-1])
    return answer


def conda_variables(prefix: Path) -> Variables:
    # Without it, some of conda-forge's builds fail every Inductor compile.
    return (("CONDA_PREFIX", str(prefix)),) if (prefix / "conda-meta").is_dir() else ()


def prove_prefix(prefix: Path, source: str, extras: Iterable[str] = ()) -> None:
    """Prove a prefix that we have just built, and record what it is."""
    answer = ask(prefix / "bin/python", conda_variables(prefix), "prepare", extras)
    Facts(source=source, **answer).save(prefix)
