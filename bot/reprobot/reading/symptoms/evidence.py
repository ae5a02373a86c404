"""All that a report says about one script."""

import re
from dataclasses import dataclass
from functools import cached_property

from reprobot.reading.code import Code
from reprobot.reading.limits import MOST_PROSE_CHARACTERS
from reprobot.reading.symptoms import complaints
from reprobot.reading.symptoms.comments import values_in_comment_block, values_in_comments
from reprobot.reading.symptoms.disagreement import is_disagreement
from reprobot.reading.symptoms.errors import Output
from reprobot.reading.symptoms.printouts import Printouts, closing_printout, printouts_of
from reprobot.reading.symptoms.prose import (
    complemented,
    lone_value,
    printed_lines_in,
    printed_lines_quoted,
    values_in_prose,
)
from reprobot.reading.symptoms.tables import values_in_tables
from reprobot.reading.symptoms.values import Quoted, is_value
from reprobot.reading.versions import Versions

_MACHINE = re.compile(r"(?<![\d.])\d\.\d+\.\d|(?i:version)|NVIDIA|Tesla")
_AT_EXIT = re.compile(r"(?i)\b(?:exit|shut ?down|tear ?down|terminat|after print|as written|the (?:process|script))")
_BESIDE_A_VERSION = re.compile(r"\d\.\d+\.\d\S* .*(?:\d|True|False|nan|inf)")
# Numbers that are no values, and a keyword that hides one.
_NO_VALUES = re.compile(r"https?://\S+|#\d+|\b(?i:PR|issue|line) \d+|(?<=`)dtype=")


@dataclass(frozen=True)
class Evidence:
    title: str
    prose: str
    # Without what follows the report's other scripts.
    own_prose: str
    code: Code
    actual: Output
    expected: Output
    versions: Versions

    @cached_property
    def said(self) -> str:
        return "\n".join([self.title, self.prose, *self.code.comments.values()])[: 2 * MOST_PROSE_CHARACTERS]

    @cached_property
    def is_about_values(self) -> bool:
        """The title calls a result wrong, so whatever else the prose mentions is likely an aside."""
        return complaints.IS_WRONG.search(self.title) is not None

    @cached_property
    def title_tells_of_error(self) -> bool:
        return complaints.complains(complaints.RAISES, self.title)

    @cached_property
    def lacks_a_warning(self) -> bool:
        return complaints.lacks_a_warning(self.title, self.said)

    @cached_property
    def prints(self) -> bool:
        return any(name == "print" for name, _ in self.code.calls)

    @cached_property
    def printouts(self) -> Printouts:
        return printouts_of(self.code)

    @cached_property
    def got_to_the_end(self) -> bool:
        """The pasted output ends with what the last statement prints, so a failure in the prose is an aside."""
        closing = closing_printout(self.code)
        is_pasted = any(map(closing.holds, self.actual.printed[-1:]))
        return is_pasted and not self.actual.has_traceback and not _AT_EXIT.search(self.said)

    @cached_property
    def disagreement(self) -> bool:
        return is_disagreement(self.said, self.code, self.actual.printed, self.versions)

    @cached_property
    def values(self) -> Quoted:
        """From blocks of output if there are any, or else from comments, or else from the prose."""
        comments, prose = values_in_comments(self.code, self.printouts, self.versions), self._in_prose
        pasted = self._own_lines(self.actual) or printed_lines_in(self.prose, self.printouts)
        wished = self._own_lines(self.expected)
        if comments.actual and self.prints and not any(map(self._may_print, (*pasted, *wished))):
            pasted = wished = ()  # a formula or a sketch
        actual = pasted or comments.actual or values_in_comment_block(self.code, self.printouts) or prose.actual
        expected = wished or comments.expected or prose.expected
        if self.prints and not (self.actual.raised or self.actual.warnings or self.disagreement):
            both = complemented(Quoted(actual, expected), self._plain_prose, self.code, self.versions)
            actual, expected = both.actual or lone_value(self._plain_prose, self.code, self.versions), both.expected
        return Quoted(actual, () if expected == actual else expected)

    @cached_property
    def _in_prose(self) -> Quoted:
        prose = self._plain_prose
        lines = printed_lines_quoted(prose, self.printouts, self.versions)
        # A label in front of a value would hide it from the words that tell its side.
        for label in self.printouts.labels:
            if label.endswith((":", "=")):
                prose = re.sub(rf"(?<=[ *`]){re.escape(label)} ", "", prose)
        tables = values_in_tables(self._plain_prose, self.printouts, self.versions)
        found = values_in_prose(prose, self.versions)
        actual, expected = (
            tables.actual or lines.actual or found.actual,
            tables.expected or lines.expected or found.expected,
        )
        return Quoted(tuple(dict.fromkeys(actual)), tuple(dict.fromkeys(expected)))

    @cached_property
    def _plain_prose(self) -> str:
        return _NO_VALUES.sub("", self.own_prose)

    def _own_lines(self, output: Output) -> tuple[str, ...]:
        """Without those about the reporter's machine, which no run of ours would print, unless that leaves none."""
        asks = "__version__" in self.code.source or "get_device_name" in self.code.source
        lines = [line for line in output.printed if not (asks and _MACHINE.search(line))]
        return tuple(
            map(self._unlabelled, lines or [line for line in output.printed if _BESIDE_A_VERSION.search(line)])
        )

    def _unlabelled(self, line: str) -> str:
        """Without a label that the reporter added, as in `On my machine: tensor(3)`."""
        label, colon, value = line.partition(": ")
        words = re.findall(r"[a-z]{2,}", label.lower())
        is_added = colon and len(label) < 40 and not any(word in self._printable for word in words)
        return value.strip() if is_added and re.fullmatch(r"[\w .]*", label) and is_value(value.strip()) else line

    def _may_print(self, line: str) -> bool:
        words = set(re.findall(r"[a-z]{2,}", line.lower()))
        return not words or bool(words & self._printable) or is_value(line.strip()) or "tensor(" in line

    @cached_property
    def _printable(self) -> set[str]:
        return set(re.findall(r"[a-z]{2,}", " ".join(self.code.strings).lower()))
