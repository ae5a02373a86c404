"""What the comment calls outcomes, settings and versions."""

from collections.abc import Iterable

from reprobot.rendering.markdown import code, listed
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.library import MAIN
from reprobot_core.plan import Cell
from reprobot_core.versions import is_version, public
from reprobot_core.vocabulary import Outcome, Tweak

OUTCOMES: dict[Outcome, str] = {
    "reproduced": "❌ reproduced",
    "clean": "✅ clean",
    "other-error": "⚠️ other error",
    "inconclusive": "❔ inconclusive",
    "timeout": "⏱️ timeout",
    "out-of-memory": "⚠️ out of memory",
    "skipped": "skipped",
    "error": "🔧 not run",
}
PENDING = "⏳ pending"

_TWEAKS: dict[Tweak, str] = {
    "none": "",
    "static-shapes": "static shapes",
    "fallback-random": "`fallback_random`",
    "no-fuser": "fuser off",
    "emulate-casts": "`emulate_precision_casts`",
}


def setting(cell: Cell) -> str:
    """Return the name of a cell's setting, such as "CUDA, TF32 off"."""
    parts = [
        cell.device.upper() + " (ported)" * cell.ported,
        "" if cell.tf32 == "as-written" else f"TF32 {cell.tf32}",
        {"as-written": "", "off": "compile off"}.get(cell.compile, f"`{cell.compile}` backend"),
        _TWEAKS[cell.tweak],
    ]
    return ", ".join(filter(None, parts))


def version(text: str) -> str:
    """Return a version in a form that is safe in a table too. Any other name is untrusted, and becomes code."""
    return public(text) if is_version(text) or text == MAIN else code(text.replace("|", "/"), 40)


def versions(found: Iterable[str]) -> str:
    named = list(dict.fromkeys(map(version, found)))
    return listed(named) if len(named) <= 3 else f"{named[0]} to {named[-1]} ({len(named)} tried)"


def place(found: JudgedCell, subject: str) -> str:
    script = f"script {found.cell.script + 1}, " if found.cell.script else ""
    tested = code(found.cell.commit[:7]) if found.cell.commit else version(found.version)
    torch = f", torch {version(found.torch)}" if found.torch else ""
    return f"{script}{subject} {tested}{torch}, {setting(found.cell)}"
