"""Claims that the graph breaks, or that a function is compiled again and again."""

import ast
import re
from collections.abc import Iterator

from reprobot.reading.claims.account import Account, Mention
from reprobot.reading.claims.errors import quoted_errors
from reprobot.reading.complaints import BREAKS, RECOMPILES
from reprobot.reading.scripts import traits
from reprobot.reading.wording import phrases
from reprobot_core.symptom import Symptom

_REPEATED = phrases(r"every|each|limit|unlimited|excessive\w*|keeps|always|constantly|repeated\w*|many|infinite\w*")
_LOGGED_BREAK = re.compile(r"(?i)graph[ _]break|WON'T CONVERT")
_LOGGED_RECOMPILE = re.compile(r"Recompiling function|(?:cache_size|recompile)_limit")


def graph_break(account: Account) -> Iterator[Symptom]:
    """A break's reason is worded like an exception, but unless the script forbids breaks, nothing is raised."""
    if not traits.compiles(account.code):
        return
    forbids = any(
        isinstance(node, ast.keyword) and node.arg in ("fullgraph", "nopython") for node in account.code.nodes
    )
    errors = [(mention, error.message) for mention, error, _ in quoted_errors(account) if "Unsupported" in error.name]
    if errors and forbids:
        return
    mention = errors[0][0] if errors else _logged(account, _LOGGED_BREAK) or account.says(BREAKS)
    if mention:
        reasons = [*(message for _, message in errors), *account.blocks.actual[:1] * (not errors)]
        yield mention.claims("graph-break", message="\n".join([account.title, *reasons])[:2000])


def recompile(account: Account) -> Iterator[Symptom]:
    mention = _logged(account, _LOGGED_RECOMPILE) or account.says(RECOMPILES)
    if mention and traits.compiles(account.code):
        is_repeated = any(_REPEATED.search(one.words) for one in account.saying(RECOMPILES))
        yield mention.claims("recompile", name="repeated" if is_repeated else "")


def _logged(account: Account, pattern: re.Pattern[str]) -> Mention | None:
    """Find the pattern in the pasted log. Many reports paste a log of everything, so the words must be about it too."""
    lines = [*account.pasted.logs, *(message for _, message in account.pasted.warnings), *account.pasted.printed]
    is_meant = account.says(BREAKS if pattern is _LOGGED_BREAK else RECOMPILES)
    found = next((line for line in lines if pattern.search(line)), None)
    return Mention("output" if is_meant else "prose", found) if found and not account.ended_badly else None
