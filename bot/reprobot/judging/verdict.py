"""The answer to a report."""

from dataclasses import dataclass

from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.numerics import Measurements
from reprobot_core.report import Missing, Need
from reprobot_core.results import Commit
from reprobot_core.versions import Change
from reprobot_core.vocabulary import Cause, Device, VerdictName


@dataclass(frozen=True)
class LetteredBehaviour:
    """One way in which the main script behaved, as the comment offers it to `/symptom`."""

    letter: str
    # Names the behaviour in any later run of the same script.
    key: str
    versions: tuple[str, ...] = ()
    # The few lines in which it differs from the others. Untrusted text.
    lines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verdict:
    name: VerdictName
    causes: tuple[Cause, ...] = ()
    missing: tuple[Missing, ...] = ()
    needs: tuple[Need, ...] = ()
    matrix: Matrix = Matrix()
    # The newest version that is `reproduced` or `clean` for the main script as written; empty if there is none.
    newest: str = ""
    # Devices whose job has not reported yet.
    pending: tuple[Device, ...] = ()
    # What the referee measured on the newest version that shows the symptom, where it bears on the verdict.
    numerics: Measurements | None = None
    behaviours: tuple[LetteredBehaviour, ...] = ()
    # Whose versions it runs along: torch's, or those of the library under test.
    subject: str = "torch"
    # The nearest commits of the library that bisection found on both sides of a fix or a regression.
    commits: Change[Commit] | None = None

    @property
    def cells(self) -> tuple[JudgedCell, ...]:
        return self.matrix.cells
