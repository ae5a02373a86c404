"""A run's results so far, joined with the cells of earlier runs, and the words for them."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

from reprobot.config.labels import Trait, traits_of
from reprobot.issues import letters, stored_cells, wording
from reprobot.issues.bot_comment import RESERVE
from reprobot.issues.content import claim_digest, digest
from reprobot.issues.state import CurrentVerdict, HistoryEntry, Letters
from reprobot.issues.work_items import WorkItem
from reprobot.judging.judge import judge
from reprobot.judging.verdict import Verdict
from reprobot.rendering.comment import CommentExtras, render
from reprobot_core.claim_choice import SELF_EVIDENT
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.symptom import Symptom
from reprobot_core.vocabulary import Device


@dataclass(frozen=True)
class JudgedRun:
    item: WorkItem
    plan: Plan
    results: tuple[Results, ...]
    # Devices whose job is known to be over, with or without results.
    ended: frozenset[Device]
    # The verdict that the issue had before this report, and the letters that its comment had given out.
    current: CurrentVerdict | None = None
    earlier_choices: Letters | None = None

    @property
    def reported(self) -> frozenset[Device]:
        return frozenset(results.device for results in self.results)

    @property
    def running(self) -> tuple[Device, ...]:
        """A job uploads its results as its last step, so one that has is over."""
        return tuple(device for device in self.item.devices if device not in self.ended | self.reported)

    @property
    def meaning(self) -> str:
        """A digest of the scripts and of the symptom, read or stated. Runs with the same one share a matrix."""
        return digest([self.item.meaning, asdict(self.plan.stated)]) if self.plan.stated else self.item.meaning

    @cached_property
    def earlier(self) -> tuple[JudgedCell, ...]:
        """The cells of earlier runs that belong in one matrix with this run's, being judged by the same claim."""
        return self._stored if self.current and self.current.claim == claim_of(self.own_verdict) else ()

    @cached_property
    def own_verdict(self) -> Verdict:
        """The verdict of this run alone."""
        return judge(self.plan, self.results, self._pending, (), self._settled) if self._settled else self._unbound

    @property
    def verdict(self) -> Verdict:
        """The verdict of the whole matrix, with the letters that the comment shows."""
        return self._lettered[0]

    @property
    def choices(self) -> Letters:
        return self._lettered[1]

    @cached_property
    def _stored(self) -> tuple[JudgedCell, ...]:
        if not self.current or self.current.meaning != self.meaning or self.item.experiment:
            return ()
        return stored_cells.unpack(self.current.cells)

    @cached_property
    def _unbound(self) -> Verdict:
        """The verdict under the claim that this run would choose by itself."""
        return judge(self.plan, self.results, self._pending)

    @cached_property
    def _settled(self) -> Symptom | None:
        """The earlier runs' claim, where this run would choose another and bears out no stronger one."""
        own = self._unbound.matrix
        if not self.current or not self._stored or not own.claims or self.current.claim == claim_of(self._unbound):
            return None
        possible = (*self.plan.report.scripts[0].claims, *SELF_EVIDENT)
        earlier = next((claim for claim in possible if claim_digest(claim) == self.current.claim), None)
        is_outranked = earlier and (not _shows(self._stored) or own.claims[0].rank < earlier.rank)
        return None if is_outranked and _shows(own.cells) else earlier

    @cached_property
    def _lettered(self) -> tuple[Verdict, Letters]:
        verdict = self._joined()
        # `/symptom` runs without an experiment's settings, and so could not find its behaviours again.
        offered = replace(verdict, behaviours=()) if self.item.experiment else verdict
        return letters.assign(offered, self.earlier_choices, self.item.code)

    def _joined(self) -> Verdict:
        """Judge this run's cells with the earlier ones. A run that failed is reported as failed, whatever they say."""
        if not self.current or not self.earlier or self.own_verdict.name == "error":
            return self.own_verdict
        verdict = judge(self.plan, self.results, self._pending, self.earlier, self._settled)
        if not _rests_on_earlier_run(verdict):
            return verdict
        # Investigations of the newest reproducing cell were part of its run, so their conclusions carry over.
        measured_fault = self.own_verdict.numerics and self.own_verdict.name != "expected-numerics"
        was_excused = self.current.verdict == "expected-numerics" and not measured_fault
        excused = was_excused and verdict.name in ("reproduced", "regression")
        causes = tuple(dict.fromkeys((*self.current.causes, *verdict.causes)))
        return replace(verdict, name="expected-numerics" if excused else verdict.name, causes=causes)

    @property
    def traits(self) -> tuple[Trait, ...]:
        """What the reproducing runs show, such as a crash, including runs that are no longer at hand."""
        known = self.current.traits if self.current and _rests_on_earlier_run(self.verdict) else ()
        return tuple(dict.fromkeys((*known, *traits_of(self.verdict))))

    def text(self, notes: tuple[str, ...] = (), history: tuple[HistoryEntry, ...] = (), reserve: int = 0) -> str:
        """Return the result as Markdown, leaving `reserve` bytes of the comment free beyond the usual ones."""
        item = self.item
        if item.command_url:
            notes = (wording.asked(item.reason, item.command_url), *notes)
        notes += item.notes
        if item.held:
            notes += (wording.held(item.held, item.labels.run, item.variables),)
        folds = (wording.history(history),) if len(history) > 1 else ()
        paragraphs = (" ".join(notes),) if notes else ()
        frame = CommentExtras(notes=paragraphs, folds=folds, run_url=item.run_url, reserve=RESERVE + reserve)
        return render(self.plan, self.results, self.verdict, frame).strip()

    @property
    def _pending(self) -> tuple[Device, ...]:
        return tuple(sorted({*self.running, *self.item.held}))


def claim_of(verdict: Verdict) -> str:
    """Return the digest of the claim that the main script was judged by; empty if there is none."""
    return claim_digest(verdict.matrix.claims[0]) if verdict.matrix.claims else ""


def _shows(cells: tuple[JudgedCell, ...]) -> bool:
    return any(one.outcome == "reproduced" and one.cell.script == 0 and one.cell.compile != "off" for one in cells)


def _rests_on_earlier_run(verdict: Verdict) -> bool:
    """Return whether the newest cell that shows the bug comes from an earlier run."""
    showing = verdict.matrix.showing
    return bool(showing) and showing[-1].run is None
