"""How a script that checks itself says that it found the bug: by a word, or by an exit status that the report names."""

import ast
import re

from reprobot.reading.claims.report_text import ReportText
from reprobot.reading.syntax.code import Code, calls_in, dotted, walk
from reprobot.reading.wording import affirmed, phrases, says_it_works

_ALARM = phrases(r"fail(?:ed|ure)?|bug|mismatch|wrong|incorrect|broken|reproduced")
_ALL_CLEAR = phrases(r"fixed|gone|absent|expected|correctly|skip\w*|not")
_STATUS = re.compile(r"(?i)\bexits?(?: with)?(?: status| code)?(?: is)? `?([1-9]\d?)\b")
_MOST_BRANCHES = 100


def failure_words(code: Code) -> tuple[str, ...]:
    """Return the words for failure that are printed in one branch of a condition only."""
    branches = [node for node in code.nodes if isinstance(node, ast.If) and not _is_main_guard(node)][:_MOST_BRANCHES]
    printed: list[ast.AST] = [call for node in branches for call in calls_in(node) if dotted(call.func) == "print"]
    printed += [
        node for name, call in code.calls if name == "print" for node in walk(call) if isinstance(node, ast.IfExp)
    ]
    constants = (part.value for node in printed for part in walk(node) if isinstance(part, ast.Constant))
    texts = (value.strip() for value in constants if isinstance(value, str))
    return tuple(dict.fromkeys(text for text in texts if affirmed(_ALARM, text[:200]) and not _ALL_CLEAR.search(text)))


def _is_main_guard(node: ast.If) -> bool:
    return isinstance(node.test, ast.Compare) and dotted(node.test.left) == "__name__"


def status_in(report: ReportText) -> int:
    """Return the status that the reporter sees, if the script exits with it itself; else 0."""
    exits = (call for name, call in report.code.calls if name.endswith(("exit", "SystemExit")))
    own = {part.value for call in exits for part in walk(call) if isinstance(part, ast.Constant)}
    told = (_STATUS.search(one.words) for one in report.saying(_STATUS) if not says_it_works(one.words))
    return next((int(found[1]) for found in told if found and int(found[1]) in own), 0)
