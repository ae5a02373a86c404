"""Makes untrusted text safe to show on a terminal and in a job log."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\))")
# Controls other than tab and newline, the characters that reorder text, and halves of surrogate pairs.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[)")


def plain(text: str) -> str:
    """Return the text without colour codes, and with no character left that a terminal would act on."""
    return _CONTROLS.sub("\ufffd", _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def printable(text: str) -> str:
    """Return plain text with nothing that the Actions runner would read as a workflow command."""
    return _WORKFLOW_COMMAND.sub(lambda found: f"{found[0]} ", plain(text))


def shorten(text: str, most: int) -> str:
    """Return the text as one plain line of at most `most` characters."""
    line = " ".join(plain(text[: most * 20]).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def quote(text: str, most: int) -> str:
    """Return untrusted text, shortened and in backticks, to stand inside one of our own sentences."""
    return f"`{shorten(text, most).replace('`', chr(39))}`"
