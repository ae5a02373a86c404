"""What the main script, as written, has shown along the versions so far."""

from reprobot_core.assessment import Assessment
from reprobot_core.plan import Cell
from reprobot_core.versions import Change, last_change, order
from reprobot_runner.lab import Lab


def history(lab: Lab) -> dict[Cell, Assessment]:
    """Oldest first."""
    main = [(cell, found) for cell, found in lab.assessments().items() if cell.script == 0 and cell.as_written]
    return dict(sorted(main, key=lambda item: order(lab.version(item[0]))))


def newest_showing(lab: Lab) -> Cell | None:
    return next((cell for cell, found in reversed(history(lab).items()) if found.outcome == "reproduced"), None)


def change(lab: Lab) -> Change[Cell] | None:
    return last_change([(cell, found.outcome) for cell, found in history(lab).items()])
