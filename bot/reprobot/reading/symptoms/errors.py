"""Takes pasted output apart into what was printed, raised, warned and logged, and how the process died."""

import re
from dataclasses import dataclass, field

from reprobot.reading.blocks.marks import DEATH, EXCEPTION, LOG, TRACEBACK, WARNING
from reprobot.reading.limits import MOST_LINE_CHARACTERS, MOST_MESSAGE_CHARACTERS

_SIGNALS = (
    ("SIGSEGV", r"seg(?:mentation)?[ -]?(?:fault|violation)\w*|sigsegv|segv|(?:exit )?code:? (?:139|-11)|signal 11"),
    ("SIGFPE", r"floating[ -]point exception|sigfpe|fpe|(?:exit )?code:? (?:136|-8)"),
    ("SIGBUS", r"bus error|sigbus"),
    ("SIGILL", r"illegal (?:hardware )?instruction|sigill"),
    ("SIGABRT", r"aborted|aborts|sigabrt|(?:exit )?code:? (?:134|-6)|terminate called"),
    # Which signal ends a process with a damaged heap is chance.
    ("", r"core[ -]?dump(?:ed|s)?|dumps core|double free|free\(\): invalid|malloc\(\)|corrupted (?:size|double)"),
    ("", r"(?:heap|stack)[ -](?:buffer[ -]overflow|corruption|use-after-free)|fatal python error"),
)
_SIGNAL_PATTERNS = [(name, re.compile(rf"(?i)(?<!\w)(?:{words})(?!\w)")) for name, words in _SIGNALS]
SIGNAL_WORDS = re.compile(rf"(?i)(?<!\w)(?:{'|'.join(words for _, words in _SIGNALS)})(?!\w)")

_MARGIN = re.compile(r"\[(?:rank|default)\d+\]: ?|E {3,}+")
_CHAIN = re.compile(r"During handling of the above|The above exception was the direct cause")
_ADVICE = re.compile(
    r"Set TORCH(?:_LOGS|DYNAMO_VERBOSE)|You can suppress this exception|from user code:|Exception raised from"
    r"|CUDA kernel errors might be|For debugging consider|To execute this test|FAILED |Process finished|={5,}|-{20,}"
    r"|Search for `"
)
_NOISE = re.compile(
    r"(?:\.{3,}|\u2026|\[\.\.\.\]|<snip>|[-=_]{20,}.*|(?:FAIL|ERROR): test.*|Ran \d+ tests? in .*|\^C"
    r"|Process finished with exit code \d|Python \d\.\d+\.\d+ .*)$"
)
_CAUGHT = re.compile(r"(?<![\w.])((?:[a-z_]\w{0,30}\.){0,6}[A-Z]\w{1,50}(?:Error|Exception))(?:: ?|\(['\"])(.+)")
# As `print(type(error).__name__, error)` and `print(type(error), error)` give it.
_CLASS_THEN_MESSAGE = re.compile(
    r"(?:<class '[\w.]{0,80}?)?([A-Z]\w{1,50}Error)(?:'>)? (?!(?:not|is|was|raised)\b)(.+)"
)
_FRAME = re.compile(r"\s*+(?:File \"|File \S+:\d+|Cell In|<ipython-input|\S+ in \S+\()")
_ARROW = re.compile(r"-*+> ?\d+ (.*)")
_MOST_MESSAGE_LINES = 30


@dataclass
class Raised:
    name: str
    lines: list[str]
    # The source lines that its traceback shows, outermost first.
    frames: list[str] = field(default_factory=list)
    # The words before it on its line, where a script caught and printed it.
    label: str = ""

    @property
    def message(self) -> str:
        return "\n".join(self.lines).strip()[:MOST_MESSAGE_CHARACTERS]


@dataclass
class Output:
    printed: list[str] = field(default_factory=list)
    # Of a chain, only the last.
    raised: list[Raised] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    deaths: list[str] = field(default_factory=list)
    has_log: bool = False
    has_traceback: bool = False


def signal_in(text: str) -> str:
    """Empty if the text names none, or several."""
    names = {name for name, pattern in _SIGNAL_PATTERNS if name and pattern.search(text)}
    return names.pop() if len(names) == 1 else ""


def shows_failure(text: str) -> bool:
    output = take_apart(text)
    return bool(output.raised or output.deaths or output.has_traceback) or bool(re.search(r"\bFAILED\b", text))


def take_apart(text: str) -> Output:
    reader = _Reader()
    for line in text.split("\n"):
        margin = _MARGIN.match(line)
        reader.take(line[margin.end() if margin else 0 :][:MOST_LINE_CHARACTERS].rstrip())
    return reader.output


@dataclass
class _Reader:
    output: Output = field(default_factory=Output)
    # The source lines so far, while inside a traceback.
    frames: list[str] | None = None
    # The exception whose message may go on, and whether torch's advice, which is no part of it, has begun.
    current: Raised | None = None
    in_advice: bool = False
    previous: str = ""

    def take(self, line: str) -> None:
        bare = line.strip()
        if _CHAIN.match(bare):
            del self.output.raised[-1:]
            self.current = None
        elif LOG.match(bare):
            self.output.has_log = True
            self.output.printed.append(line)
        elif self._starts_traceback(line):
            self.frames, self.current = self.frames or [], None
        elif raised := self._exception(line):
            self.output.raised.append(raised)
            self.frames, self.current, self.in_advice = None, raised, False
        elif DEATH.match(bare) and not (self.frames is not None and line.startswith(" ")):
            self.output.deaths.append(bare)
            self.current = None
        elif self.frames is not None:
            self.frames += _source_line(line, self.previous)
        elif self.current and not _is_printed_after(self.current, line):
            self.in_advice = self.in_advice or bool(_ADVICE.match(bare) or _FRAME.match(line))
            if not self.in_advice and len(self.current.lines) < _MOST_MESSAGE_LINES:
                self.current.lines.append(line)
        else:
            self.current = None
            _add_printed(self.output, line, self.previous)
        self.previous = line

    def _starts_traceback(self, line: str) -> bool:
        if line.lstrip().startswith("---") or not TRACEBACK.match(line):
            return False
        # Dynamo, TorchScript and the DataLoader quote a second traceback inside their message.
        is_quoted = _FRAME.match(line) or re.search(r"(?i)original|TorchScript", line + self.previous)
        self.output.has_traceback = True
        return not (self.current and is_quoted)

    def _exception(self, line: str) -> Raised | None:
        is_source = self.frames is not None and line.startswith(" ") and _FRAME.match(self.previous)
        if is_source or (self.current and _wraps(self.current)):
            return None
        if line.startswith("assert ") and self.frames is None:  # as pytest shows it
            return Raised("AssertionError", [""])
        found = EXCEPTION.match(line.strip()) or _unusual_exception(line, self.frames, self.previous)
        if found is None:
            return None
        if found[1] == "Error":  # a script's own label, and no class
            found = _CAUGHT.match(found[2] or "") or found
        return Raised("" if found[1] == "Error" else found[1], [found[2] or ""], self.frames or [])


def _is_printed_after(raised: Raised, line: str) -> bool:
    """A script that catches an error goes on printing."""
    return not raised.frames and re.match(r"(?:\S[^:]{0,40}: +)?tensor\(", line) is not None


def _unusual_exception(line: str, frames: list[str] | None, previous: str) -> re.Match[str] | None:
    """Any class can end a traceback."""
    if not frames or not previous.startswith(" ") or _FRAME.match(line):
        return None
    return re.match(r"((?:\w{1,40}\.){0,8}[A-Z][a-z]+[A-Z]\w{0,60}): (.*)", line)


def _wraps(raised: Raised) -> bool:
    return len(raised.lines) < 3 and raised.lines[0].rstrip().endswith(("raised:", "following error:"))


def _source_line(line: str, previous: str) -> list[str]:
    if arrow := _ARROW.match(line.strip()):
        return [arrow[1].strip()]
    return [line.strip()] if previous.lstrip().startswith('File "') else []


def _add_printed(output: Output, line: str, previous: str) -> None:
    if warning := WARNING.search(line):
        output.warnings.append((warning[1], warning[2]))
    elif caught := _CAUGHT.search(line):
        output.raised.append(Raised(caught[1], [caught[2]], label=line[: caught.start()]))
    elif caught := _CLASS_THEN_MESSAGE.fullmatch(line):
        output.raised.append(Raised(caught[1], [caught[2]]))
    elif line.strip() and not _NOISE.match(line.strip()) and not (line[0] == " " and WARNING.search(previous)):
        output.printed.append(line)
