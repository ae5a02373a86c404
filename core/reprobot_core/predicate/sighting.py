"""The predicate's answer, and what it may know of other runs."""

from dataclasses import dataclass

from reprobot_core.observation import Raised, Run
from reprobot_core.text import shorten
from reprobot_core.vocabulary import Device, Outcome


@dataclass(frozen=True)
class Sighting:
    outcome: Outcome
    reason: str
    # It printed just what the reporter quoted: digit for digit, or for an unseeded statistic, nearly.
    exact: bool = False


@dataclass(frozen=True)
class Context:
    device: Device = "cpu"
    # A run of the same script on the same device that shows the symptom.
    witness: Run | None = None
    witness_is_exact: bool = False
    # The same run with compile off, or for that run, the one with compile on.
    counterpart: Run | None = None
    is_reference: bool = False
    # The cell ran more than once and printed the same values each time.
    steady: bool = False
    # A run of the same cell on each other version.
    siblings: tuple[Run, ...] = ()


def headline(error: Raised) -> str:
    name = error.names[0] if error.names else "error"
    return shorten(f"{name}: {error.message}" if error.message.strip() else name, 160)


def cut_short(run: Run) -> Sighting:
    """The outcome of a run that did not get to its end, for a reason other than the symptom."""
    if run.end == "timeout" or run.end == "out-of-memory":
        return Sighting(run.end, "it hit the time limit" if run.end == "timeout" else "it hit the memory limit")
    error = run.uncaught
    if error is None:
        return Sighting("other-error", f"killed by {shorten(run.signal, 20)}")
    return Sighting("out-of-memory" if is_out_of_memory(error) else "other-error", headline(error))


def is_out_of_memory(error: Raised) -> bool:
    named = {"MemoryError", "OutOfMemoryError"} & set(error.names)
    return bool(named) or any(words in error.message for words in ("out of memory", "can't allocate memory"))
