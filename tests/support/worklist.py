"""Pages from rows made by hand."""

import json
from datetime import UTC, datetime, timedelta

from reprobot.judging.fingerprints import Fingerprint
from reprobot.judging.signatures import signature
from reprobot.worklist.page import Worklist, write_page
from reprobot.worklist.rows import Row
from reprobot.worklist.saved import SavedRows

NOW = datetime(2027, 3, 1, tzinfo=UTC)
_OUTCOMES = {"x": "reproduced", ".": "clean", "?": "other-error"}


def row(verdict, days=1, strip="", **fields):
    """`strip` has a sign for each version from 2.4.0 on: x for reproduced, a dot for clean."""
    versions = tuple((f"2.{minor}.0", _OUTCOMES[sign]) for minor, sign in enumerate(strip, 4))
    return Row(verdict=verdict, opened=NOW - timedelta(days), versions=versions, **fields)


def fingerprint(*errors, **versions):
    return Fingerprint(tuple(signature(f"raise `{error}`", error) for error in errors), **versions)


def write(folder, rows, comments=None, title="example/project", prefix="#"):
    """Write the page of `rows`, which maps names to rows. Return issues.json by name."""
    saved, keys = SavedRows(folder / "answers"), {str(name): str(key) for key, name in enumerate(rows)}
    for name, one in rows.items():
        saved.save(keys[str(name)], one, (comments or {}).get(name, f"**It is {one.verdict}.**"))
    write_page(Worklist(title, saved, keys, prefix), folder, NOW)
    return {issue["name"]: issue for issue in json.loads((folder / "issues.json").read_text())}
