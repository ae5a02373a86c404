"""Claims about a warning or a log. Either may also just happen to be in the pasted output."""

import re
from collections.abc import Iterator

from reprobot.reading.claims.account import Account, Mention
from reprobot.reading.claims.errors import quoted_errors
from reprobot.reading.claims.missing_errors import warnings_wanted
from reprobot.reading.complaints import BREAKS, HANGS, IS_WRONG, RECOMPILES, WARNS
from reprobot.reading.wording import phrases
from reprobot_core.predicate.messages import words
from reprobot_core.symptom import Symptom

_CATEGORY = re.compile(r"\b([A-Z]\w{2,40}Warning)\b(?:`?: ?`?([^`]+))?")
_ABOUT_LOGS = phrases(r"log(?:s|ged|ging)?|spam\w*|stderr|nois[ey]|messages?|\w*warn\w*")


def warning(account: Account) -> Iterator[Symptom]:
    if warnings_wanted(account) or (account.ended_badly and not account.title_says(WARNS)):
        return
    said, title = set(words(f"{account.title} {account.prose}")), set(words(account.title))
    if pasted := account.pasted.warnings[:50]:
        name, message = max(pasted, key=lambda one: (len(title & (own := set(words(" ".join(one))))), len(said & own)))
        is_the_title = 2 * len(title & set(words(message))) > max(len(title), 4)
        is_all_it_shows = not (account.pasted.printed or account.title_says(IS_WRONG) or any(quoted_errors(account)))
        if account.title_says(WARNS) or is_the_title:
            yield Mention("output", message).claims("warning", name=name, message=message)
        elif is_all_it_shows and not account.says(HANGS):
            yield Mention("prose", message).claims("warning", name=name, message=message)
    elif named := [(one, found) for one in account.saying(_CATEGORY) if (found := _CATEGORY.search(one.words))]:
        mention, best = max(named, key=lambda pair: bool(pair[1][2]))
        yield mention.claims("warning", name=best[1], message=(best[2] or "").strip())
    elif account.title_says(WARNS) and not account.pasted.logs:
        message = "".join(line for line in account.pasted.printed[:1] if len(words(line)) > 3)
        yield Mention("output" if message else "title", account.title).claims("warning", message=message)


def log(account: Account) -> Iterator[Symptom]:
    logs = account.pasted.logs
    if logs and not account.ended_badly and not (account.title_says(BREAKS) or account.title_says(RECOMPILES)):
        is_meant = account.title_says(_ABOUT_LOGS)
        if is_meant or not account.title_says(IS_WRONG):
            yield Mention("output" if is_meant else "prose", logs[0]).claims("log", actual=tuple(logs[:200]))
