"""Values in Markdown tables."""

from reprobot.reading.symptoms.printouts import Printouts
from reprobot.reading.symptoms.values import CUE, Quoted, by_side, by_version, is_value
from reprobot.reading.versions import Versions

_MOST_ROWS = 40


def values_in_tables(prose: str, printouts: Printouts, versions: Versions) -> Quoted:
    """From a row for each version, or from rows or columns headed Expected and Actual or the like."""
    lines = [line for line in prose.split("\n") if line.count("|") > 1][:_MOST_ROWS]
    rows = [[cell.strip(" `*") for cell in line.strip("| ").split("|")] for line in lines]

    def is_output(cell: str) -> bool:
        return is_value(cell) or printouts.holds(cell)

    sides = [cue.lastgroup if (cue := CUE.search(cell)) else "" for cell in rows[0]] if rows else []
    versioned = [
        (f"torch {row[0]}", tuple(filter(is_output, row[1:])))
        for row in rows[1:]
        if versions.names_any(f"torch {row[0]}")
    ]
    if versioned and "good" not in sides:
        return by_version(versioned, prose, versions)
    wished = [bool((cue := CUE.search(row[0])) and cue["good"]) for row in rows]
    told = [(is_wish, row[1]) for is_wish, row in zip(wished, rows, strict=True) if len(row) == 2 and is_output(row[1])]
    if sorted(is_wish for is_wish, _ in told) == [False, True]:
        return Quoted(*((cell,) for _, cell in sorted(told)))
    cells = [(side, cell) for row in rows[1:] for side, cell in zip(sides, row, strict=False) if is_output(cell)]
    return by_side(cells)
