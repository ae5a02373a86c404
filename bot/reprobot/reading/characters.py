"""Removes invisible characters and HTML entities from pasted text."""

import html
import re

from reprobot_core.text import plain

_SPACES = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_INVISIBLE = re.compile("[\x00\x0c\x1a\xad\ufeff\u200b-\u200f\u2060]")
_ENTITY = re.compile(r"&(?:[a-z]{2,6}|#\d{1,6}|#x[0-9a-fA-F]{1,5});")


def normalised(text: str) -> str:
    lines = _SPACES.sub(" ", plain(_INVISIBLE.sub("", text))).split("\n")
    return "\n".join(line.rstrip() for line in lines)


def unescaped(text: str) -> str:
    return _SPACES.sub(" ", plain(_ENTITY.sub(lambda found: html.unescape(found[0]), text)))
