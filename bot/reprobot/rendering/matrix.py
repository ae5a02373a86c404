"""Writes the table: a row for each range of versions that behave alike, and a column for each setting."""

from collections.abc import Sequence
from itertools import groupby

from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import table
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.plan import Plan
from reprobot_core.versions import order

_RANGE_FROM = 4


def matrix(plan: Plan, verdict: Verdict, script: int) -> str:
    """Return a script's table. It has the planned settings only: what investigations tried is told in a sentence."""
    # A cell with runs and no run to show comes from an earlier run of the script.
    cells = [
        *plan.cells,
        *(found.cell for found in verdict.cells if found.runs and found.run is None and found.cell.tweak == "none"),
    ]
    planned = sorted(
        (cell for cell in cells if cell.script == script), key=lambda cell: (cell.ported, not cell.as_written)
    )
    columns = list(dict.fromkeys(map(names.setting, planned)))
    if plan.library:
        return _library_table(plan, verdict, script, columns)
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for found in verdict.cells:
        if found.cell.script == script and names.setting(found.cell) in columns:
            row = rows.setdefault((names.version(found.version), found.cell.torch), {})
            row[names.setting(found.cell)] = _entry(plan, verdict, found)
    lines = [
        [_span([version for (version, _), _ in alike]), *entries]
        for entries, alike in groupby(rows.items(), lambda row: [row[1].get(column, "") for column in columns])
    ]
    return table(["torch", *columns], lines)


def _library_table(plan: Plan, verdict: Verdict, script: int, columns: list[str]) -> str:
    """Return rows for the library's versions on one torch, and then for one of its versions on each other torch."""
    shown = [one for one in verdict.cells if one.cell.script == script and not one.cell.commit]
    shown.sort(key=lambda one: (one.cell.other_torch, order(one.torch if one.cell.other_torch else one.version)))
    rows: dict[tuple[bool, str, str], dict[str, str]] = {}
    pairs = {(found.version, found.torch) for found in shown if not found.cell.other_torch}
    for found in shown:
        # The library's requirements may rule a torch out, or may have put its own row on that very torch.
        is_spare = found.cell.other_torch and (found.outcome == "skipped" or (found.version, found.torch) in pairs)
        if names.setting(found.cell) in columns and not is_spare:
            key = found.cell.other_torch, names.version(found.version), names.version(found.torch)
            rows.setdefault(key, {})[names.setting(found.cell)] = _entry(plan, verdict, found)
    lines = []
    for (_, _, entries), alike in groupby(
        rows, lambda key: (key[0], key[1] if key[0] else key[2], [rows[key].get(column, "") for column in columns])
    ):
        _, libraries, torches = zip(*alike, strict=True)
        lines.append([_span(list(dict.fromkeys(libraries))), _span(list(dict.fromkeys(torches))), *entries])
    return table([verdict.subject, "torch", *columns], lines)


def _entry(plan: Plan, verdict: Verdict, found: JudgedCell) -> str:
    if found.cell.device in verdict.pending and not found.runs:
        return names.PENDING
    counted = found.outcome == "reproduced" and (found.flaky or plan.repeat > 1)
    return names.OUTCOMES[found.outcome] + (f", {found.hits} of {found.runs}" if counted else "")


def _span(versions: Sequence[str]) -> str:
    """Return a row's versions. A range comes with a count, since not every release in it was tried."""
    if len(versions) < _RANGE_FROM:
        return ", ".join(versions)
    return f"{versions[0]} to {versions[-1]} ({len(versions)} tried)"
