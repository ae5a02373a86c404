"""A run's results so far, and the words for them."""

from dataclasses import dataclass
from functools import cached_property

from reprobot.conversation import wording
from reprobot.conversation.comment import RESERVE
from reprobot.conversation.state import Entry
from reprobot.conversation.ticket import Ticket
from reprobot.judging.judge import judge
from reprobot.judging.verdict import Verdict
from reprobot.rendering.comment import Frame, render
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.vocabulary import Device


@dataclass(frozen=True)
class Evidence:
    ticket: Ticket
    plan: Plan
    results: tuple[Results, ...]
    # Devices whose job is known to be over, with or without results.
    ended: frozenset[Device]

    @property
    def reported(self) -> frozenset[Device]:
        return frozenset(results.device for results in self.results)

    @property
    def running(self) -> tuple[Device, ...]:
        """A job uploads its results as its last step, so one that has is over."""
        return tuple(device for device in self.ticket.devices if device not in self.ended | self.reported)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.plan, self.results, tuple(sorted({*self.running, *self.ticket.held})))

    def text(self, notes: tuple[str, ...] = (), history: tuple[Entry, ...] = ()) -> str:
        ticket = self.ticket
        if ticket.command_url:
            notes = (wording.asked(ticket.reason, ticket.command_url), *notes)
        if ticket.held:
            notes += (wording.held(ticket.held, ticket.labels.run),)
        folds = (wording.history(history),) if len(history) > 1 else ()
        frame = Frame(notes=(" ".join(notes),) if notes else (), folds=folds, run_url=ticket.run_url, reserve=RESERVE)
        return render(self.plan, self.results, self.verdict, frame).strip()
