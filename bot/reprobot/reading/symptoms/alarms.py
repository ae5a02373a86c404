"""How a script that checks itself says that it found the bug: by a word, or by an exit status that the report names."""

import ast
import re
from collections.abc import Sequence

from reprobot.reading.code import Code, calls_in, dotted, walk
from reprobot.reading.wording import affirmed, clauses, phrases, says_it_works

_ALARM = phrases(r"fail(?:ed|ure)?|bug|mismatch|wrong|incorrect|broken|reproduced")
_ALL_CLEAR = phrases(r"fixed|gone|absent|expected|correctly|skip\w*|not")
_WELCOME = phrases(r"correctly|rightly|good|as (?:expected|it should)")
_NOT_RAISED = phrases(r"^(?:bug|fail(?:ed)?)(?=:)|should (?:have )?(?:raise|throw|fail)\w*")
_STATUS = re.compile(
    r"(?i)\bexits? (?:with )?(?:(?:status|code) )?`?([1-9]\d?)\b|\bexit (?:status|code) (?:is )?`?([1-9]\d?)\b"
)
_ABOUT_THE_MACHINE = re.compile(r"(?i)cuda|cpu|version|available|device")
_MOST_BRANCHES = 100


def alarms_in(code: Code) -> tuple[str, ...]:
    """Texts that are printed in one branch of a condition only. An error handler is no such branch."""
    branches = [node for node in code.nodes if isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test)]
    printed = [call for node in branches[:_MOST_BRANCHES] for call in calls_in(node) if dotted(call.func) == "print"]
    texts = (text.strip() for text in _strings([*printed, *_choices(code)]))
    return tuple(dict.fromkeys(text for text in texts if affirmed(_ALARM, text[:200]) and not _ALL_CLEAR.search(text)))


def chosen_words(code: Code, actual: Sequence[str]) -> tuple[str, ...]:
    """Of two words that a `print` chooses between, the one that the reporter saw."""
    choices = [node for node in _choices(code) if _measures(node.test)][:_MOST_BRANCHES]
    pairs = [
        (_texts([node.body]), _texts([node.orelse]))
        for node in choices
        if not _ABOUT_THE_MACHINE.search(ast.unparse(node))
    ]
    seen = "\n".join(actual)
    return tuple(
        one
        for pair in pairs
        for one, other in (pair, pair[::-1])
        if len(one) > 3 and one in seen and other not in seen and one not in other
    )


def _choices(code: Code) -> list[ast.IfExp]:
    return [node for name, call in code.calls if name == "print" for node in walk(call) if isinstance(node, ast.IfExp)]


def _measures(test: ast.expr) -> bool:
    """It holds a result against a bound, and does not just name a mode."""
    bounds = any(isinstance(part, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for part in walk(test))
    return (bounds and any(calls_in(test))) or "allclose" in ast.unparse(test)


def status_in(said: str, code: Code) -> int:
    """The status that the reporter sees, if the script exits with it itself; else 0."""
    for clause in clauses(said):
        if (found := _STATUS.search(clause)) and not says_it_works(clause[: found.end()]):
            status = int(found[1] or found[2])
            exits = (call for name, call in code.calls if name.endswith(("exit", "SystemExit")))
            if any(getattr(part, "value", None) == status for call in exits for part in walk(call)):
                return status
    return 0


def expects_an_error(code: Code) -> bool:
    """A `try` that welcomes the exception, or that sounds the alarm when none comes."""
    for attempt in [node for node in code.nodes if isinstance(node, ast.Try) and node.handlers][:_MOST_BRANCHES]:
        caught, after = _texts(attempt.handlers), _texts([*attempt.body[1:], *attempt.orelse])
        is_checked = any(isinstance(step, ast.If | ast.Assert) for step in (*attempt.body, *attempt.orelse))
        if (affirmed(_WELCOME, caught) and not _ALARM.search(caught)) or (
            affirmed(_NOT_RAISED, after) and not is_checked
        ):
            return True
    return False


def _strings(nodes: Sequence[ast.AST]) -> list[str]:
    parts = (part for node in nodes for part in walk(node) if isinstance(part, ast.Constant))
    return [part.value for part in parts if isinstance(part.value, str)]


def _texts(nodes: Sequence[ast.AST]) -> str:
    return " ".join(text[:200] for text in _strings(nodes))
