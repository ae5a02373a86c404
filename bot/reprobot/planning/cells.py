"""Chooses the cells: only those that can differ from one another."""

from collections.abc import Iterator

from reprobot.planning.options import Options
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.traits import may_use_tf32
from reprobot_core.plan import Cell
from reprobot_core.report import Script
from reprobot_core.vocabulary import Compile, Device, Tf32


def cells_for(index: int, script: Script, torch: str, devices: tuple[Device, ...], options: Options) -> Iterator[Cell]:
    for device in devices:
        ported = device != script.device
        if ported and (len(script.devices) > 1 or not script.portable or script.test_command):
            continue
        yield Cell(index, torch, device, ported)
        if device == "cuda":
            for tf32 in options.tf32 or (() if ported else _tf32(script)):
                yield Cell(index, torch, device, ported, tf32=tf32)
        for backend in options.compile or (() if ported else _compile(script)):
            yield Cell(index, torch, device, ported, compile=backend)
            # Settings that were asked for together are meant together too.
            for tf32 in options.tf32 if options.compile and device == "cuda" else ():
                yield Cell(index, torch, device, ported, tf32, backend)


def _tf32(script: Script) -> tuple[Tf32, ...]:
    if script.symptom.cost:
        return ()
    unseen_code = script.test_command or script.imports or script.files
    return ("on", "off") if unseen_code or may_use_tf32(Code(script.source)) else ()


def _compile(script: Script) -> tuple[Compile, ...]:
    if cost := script.symptom.cost:
        return ("off",) if cost.against == "eager" else ()
    return ("off",) if script.compiles or script.torchscript else ()
