"""Names a cause only where an experiment showed it: one cell has the symptom, and its neighbour is clean."""

from collections.abc import Iterator, Sequence

from reprobot.judging.matrix import history, varied
from reprobot.judging.verdict import JudgedCell
from reprobot_core.report import Script
from reprobot_core.vocabulary import Cause, Compile

_LADDER: tuple[tuple[Compile, Cause], ...] = (
    ("eager", "dynamo"),
    ("aot_eager", "aot-autograd"),
    ("inductor", "inductor"),
)


def find_causes(script: Script, cells: Sequence[JudgedCell]) -> tuple[Cause, ...]:
    main = history(cells)
    showing = [found for found in main if found.outcome == "reproduced"]
    causes: list[Cause] = []
    if showing:
        causes += _switches(script, cells, showing[-1])
        # The ladder was climbed on one version, which need not be the newest by the end.
        causes += next(filter(None, (_layer(cells, found) for found in reversed(showing))), [])
    else:
        for found in main:
            causes += _brought_in(cells, found) if found.outcome == "clean" else []
    if any(found.flaky for found in main):
        causes.append("flaky")
    return tuple(dict.fromkeys(causes))


def _is(outcome: str, found: JudgedCell | None) -> bool:
    return found is not None and found.outcome == outcome


def _ported(cells: Sequence[JudgedCell], base: JudgedCell) -> JudgedCell | None:
    return varied(cells, base, ported=True, device="cuda" if base.cell.device == "cpu" else "cpu")


def _switches(script: Script, cells: Sequence[JudgedCell], base: JudgedCell) -> Iterator[Cause]:
    if _is("clean", varied(cells, base, tf32="off")):
        yield "tf32"
    if _is("clean", _ported(cells, base)):
        yield "cpu-only" if base.cell.device == "cpu" else "cuda-only"
    if _is("clean", varied(cells, base, tweak="static-shapes")):
        yield "dynamic-shapes"
    unfused = varied(cells, base, tweak="no-fuser") if script.compiles else varied(cells, base, compile="off")
    if script.torchscript and _is("clean", unfused):
        yield "torchscript"


def _layer(cells: Sequence[JudgedCell], base: JudgedCell) -> list[Cause]:
    """The first rung that shows it, if the one below is clean."""
    own = base.run.conditions.backends if base.run and base.outcome == "reproduced" else ()
    highest = next((backend for backend, _ in reversed(_LADDER) if backend in own), None)
    below = varied(cells, base, compile="off")
    if _is("reproduced", below):
        return []
    for backend, cause in _LADDER:
        # The script's own run stands for the highest backend that it used.
        rung = varied(cells, base, compile=backend) or (base if backend == highest else None)
        if _is("reproduced", rung):
            return [cause] if _is("clean", below) else []
        below = rung
    return []


def _brought_in(cells: Sequence[JudgedCell], base: JudgedCell) -> Iterator[Cause]:
    """For a symptom that shows only under a setting."""
    if _is("reproduced", varied(cells, base, tf32="on")):
        yield "tf32"
    if _is("reproduced", _ported(cells, base)):
        yield "cuda-only" if base.cell.device == "cpu" else "cpu-only"
    yield from _layer(cells, base)
