"""Lists everything that keeps a script from running as posted, so that one request can name it all."""

import re

from reprobot.reading.limits import MOST_MISSING
from reprobot.reading.missing.calls import never_called
from reprobot.reading.missing.files import downloads, missing_files
from reprobot.reading.missing.names import own_modules, undefined_names, unpassed_arguments
from reprobot.reading.missing.placeholders import placeholders
from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.parsing import SyntaxProblem
from reprobot_core.report import File, Missing
from reprobot_core.symptom import Symptom
from reprobot_core.text import shorten

_STANDS_FOR_CODE = re.compile(r"<[A-Za-z][\w ./-]{1,60}>|\u2026|\.\.\.|\?\?\?")
_MOST_CHARACTERS = 120


def missing_from(
    code: Code, symptom: Symptom, files: tuple[File, ...], packages: dict[str, int], arguments: tuple[str, ...]
) -> tuple[Missing, ...]:
    if code.problem is not None:
        # Lines out of the middle of a function parse, so their names are known.
        return (_syntax(code, code.problem), *undefined_names(code, symptom))[:MOST_MISSING]
    absent = [] if "No such file" in symptom.message else missing_files(code, files)
    found = [
        *placeholders(code),
        *undefined_names(code, symptom),
        *unpassed_arguments(code, arguments),
        *never_called(code, symptom),
        *own_modules(packages),
        *absent,
        *downloads(code),
    ]
    once = {gap.what: Missing(gap.kind, shorten(gap.what, _MOST_CHARACTERS), gap.line) for gap in reversed(found)}
    return tuple(sorted(once.values(), key=lambda gap: (gap.line, gap.what)))[:MOST_MISSING]


def _syntax(code: Code, problem: SyntaxProblem) -> Missing:
    line = code.lines[problem.line - 1] if 0 < problem.line <= len(code.lines) else ""
    if placeholder := _STANDS_FOR_CODE.search(line.partition("#")[0]):
        return Missing("placeholder", placeholder[0], problem.line)
    what = f"syntax error on line {problem.line}: {problem.message}"
    return Missing("syntax", shorten(what, _MOST_CHARACTERS), problem.line)
