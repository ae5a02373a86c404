"""Finds NaN and infinity where a script prints them as values, and not as words in a label such as "has nan: False"."""

import re

_AS_VALUE = re.compile(
    r"(?:(?:^|[\[(,:=]) *+[-+]?|(?<=[\w.])[-+])(nan|inf)(?=j|[-+][\w.]+j| *+(?:[,\])|]|$)| ++\w++=)", re.IGNORECASE
)
# As `print` sets several values side by side, after at most a label that ends in a colon.
_ROW = re.compile(r"(?:[^:]{0,80}+:)?(?:[ \[\]]*+[-+]?(?:[\d.]++(?:e[-+]?\d++)?|nan|inf)(?![^ \]]))++[ \]]*+")


def non_finite_in(line: str) -> list[str]:
    """Each as "nan" or "inf"."""
    if _ROW.fullmatch(line):
        return re.findall(r"nan|inf", line.rpartition(":")[2])
    return [found.lower() for found in _AS_VALUE.findall(line)]
