"""Shows a maintainer exactly the code that an approval would cover."""

import re
import shlex
from collections.abc import Iterator

from reprobot.rendering.markdown import code, fence
from reprobot_core.report import Report, Script

# Bytes of the comment that a listing may fill.
MOST_BYTES = 24_000


def listing_of(report: Report, *, folded: bool) -> str:
    """Return every script with its command line and its files as Markdown, with nothing cut."""
    parts = "\n\n".join(part for script in report.scripts for part in _parts(script))
    return f"<details{'' if folded else ' open'}><summary>What would run</summary>\n\n{parts}\n\n</details>"


def fitted(listing: str, run_url: str, room: int = MOST_BYTES) -> str:
    """Return the listing if it fits whole, and otherwise a link to it. A part of it would mislead."""
    if len(listing.encode()) <= min(room, MOST_BYTES):
        return listing
    return f"What would run is too long for this comment. [The run's summary]({run_url}) shows all of it."


def _parts(script: Script) -> Iterator[str]:
    yield _block(shlex.join([*(f"{name}={value}" for name, value in script.variables), *script.command]), "sh")
    if script.source:
        yield _block(script.source, "python")
    for file in script.files:
        yield f"{code(file.name, 1000)}:"
        yield _block(file.text, "python")


def _block(text: str, language: str) -> str:
    """Return a code block in which invisible characters are spelled out, since they could hide a statement."""
    visible = re.sub(r"[^\t\n -~]", lambda found: found[0] if found[0].isprintable() else ascii(found[0])[1:-1], text)
    return fence(visible, language, len(visible))
