"""The unit that a post is cut into."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["prose", "heading", "code", "command", "output", "environment", "foreign"]


@dataclass(frozen=True)
class Piece:
    kind: Kind
    text: str
    # For code, the file that a command such as `cat > net.py` puts it in.
    name: str = ""
    repairs: tuple[str, ...] = ()
    # The heading that it stands under, the words that introduce it, and the words that follow it.
    heading: str = ""
    lead: str = ""
    trail: str = ""
