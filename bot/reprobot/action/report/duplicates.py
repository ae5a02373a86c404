"""Looks on GitHub for earlier issues with the same bug. A lookup that fails costs only the suggestion."""

import time

from reprobot.action.job import ActionsJob
from reprobot.github.search import issues_with_words
from reprobot.issues import duplicates
from reprobot.issues.state import LikelyDuplicate
from reprobot.issues.work_items import WorkItem
from reprobot.judging.fingerprints import Fingerprint
from reprobot_core.errors import Fault

# Other jobs count on a write following its read within a few seconds.
_SLOW_SECONDS = 3.0


class DuplicateLookup:
    """Looks each fingerprint up once in a job."""

    def __init__(self, job: ActionsJob, item: WorkItem) -> None:
        self._job, self._item = job, item
        self._answers: dict[Fingerprint, tuple[LikelyDuplicate, ...] | None] = {}
        # How many lookups took so long that what was read before them may be out of date.
        self.slow = 0

    def __call__(self, fingerprint: Fingerprint) -> tuple[LikelyDuplicate, ...] | None:
        if fingerprint not in self._answers:
            start = time.monotonic()
            self._answers[fingerprint] = self._look_up(fingerprint)
            self.slow += time.monotonic() - start > _SLOW_SECONDS
        return self._answers[fingerprint]

    def _look_up(self, fingerprint: Fingerprint) -> tuple[LikelyDuplicate, ...] | None:
        login, matches = self._item.bot_login, []
        found = issues_with_words(self._job.repository, duplicates.search_words(fingerprint), login, self._item.issue)
        try:
            for match in duplicates.matches(fingerprint, found, login):
                matches.append(match)
                if sum(not one.duplicate for one in matches) == duplicates.MOST_NAMED:
                    break
        # An answer of an unforeseen shape must not cost the verdict either.
        except Exception as error:
            why = str(error) if isinstance(error, Fault) else f"GitHub's answer could not be read ({error!r})."
            self._job.annotate("warning", f"The search for duplicates did not finish. {why}")
            return duplicates.best(matches) or None
        return duplicates.best(matches)
