"""Links the commits between two nightlies, and lists those that touch the files at fault."""

from collections.abc import Iterator

from reprobot.judging.nightlies import nightly_pair
from reprobot.judging.verdict import Verdict
from reprobot.rendering.markdown import code
from reprobot_core.follow_ups import CommitRange
from reprobot_core.versions import nightly_date

_PYTORCH = "https://github.com/pytorch/pytorch"
_MOST_LISTED = 3


def commits_between(verdict: Verdict, commits: CommitRange | None) -> Iterator[str]:
    """Yield a paragraph, if the symptom comes or goes between two nightlies. Without `commits` it links by date."""
    if (pair := nightly_pair(verdict)) is None:
        return
    if commits is None:
        since, until = map(nightly_date, pair)
        yield f"See [the commits from {since} to {until}]({_PYTORCH}/commits/main?since={since}&until={until})."
        return
    count = f"{commits.count} commit{'s' * (commits.count != 1)}"
    link = f"[{count}]({_PYTORCH}/compare/{commits.before}...{commits.after})"
    lines = [f"- [`{sha[:7]}`]({_PYTORCH}/commit/{sha}) {code(title, 90)}" for sha, title in commits.suspects]
    opening = f"Between these nightlies: {link}." + " These touch the files at fault:" * bool(lines)
    yield "\n\n".join(filter(None, [opening, "\n".join(lines[:_MOST_LISTED])]))
