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
    r"|CUDA kernel errors might be|For debugging consider|To execute this test|Process finished|={5,}|-{20,}"
    r"|Search for `"
)
_NOISE = re.compile(r"(?:\.{3,}|\u2026|\[\.\.\.\]|<snip>|Process finished with exit code 0|Python \d\.\d+\.\d+ .*)$")
_CAUGHT = re.compile(r"(?<![\w.])((?:[a-z_]\w{0,30}\.){0,6}[A-Z]\w{1,50}(?:Error|Exception))(?:: ?|\(['\"])(.+)")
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
    name = next((name for name, pattern in _SIGNAL_PATTERNS if pattern.search(text)), "")
    return "" if name == "SIGABRT" and _SIGNAL_PATTERNS[5][1].search(text.replace("core dumped", "")) else name


def shows_failure(text: str) -> bool:
    output = take_apart(text)
    return bool(output.raised or output.deaths or output.has_traceback) or bool(re.search(r"\bFAILED\b", text))


def take_apart(text: str) -> Output:
    output = Output()
    frames: list[str] | None = None  # while inside a traceback
    open_message: Raised | None = None
    previous = ""
    for whole in text.split("\n"):
        line = _MARGIN.sub("", whole[:MOST_LINE_CHARACTERS], count=1) if _MARGIN.match(whole) else whole
        line = line[:MOST_LINE_CHARACTERS].rstrip()
        bare = line.strip()
        raised = EXCEPTION.match(bare) or _unusual_exception(line, frames, previous)
        if _CHAIN.match(bare):
            del output.raised[-1:]
            open_message = None
        elif LOG.match(bare):
            output.has_log = True
            output.printed.append(line)
        elif TRACEBACK.match(line) and not (open_message and _FRAME.match(line)):
            frames, open_message = frames or [], None
            output.has_traceback |= not bare.startswith("---")
        elif DEATH.match(bare) and not raised and frames is None:
            output.deaths.append(bare)
            open_message = None
        elif (
            raised
            and not (open_message and _wraps(open_message))
            and not (frames is not None and line[0] == " " and _FRAME.match(previous))
        ):
            open_message = Raised(raised[1], [raised[2] or ""], frames or [])
            output.raised.append(open_message)
            frames = None
        elif frames is not None:
            frames += _source_line(line, previous)
            output.deaths += [bare] if DEATH.match(line) and line[0] != " " else []
        elif open_message:
            _continue(open_message, line)
        else:
            _add_printed(output, line, previous)
        previous = line
    return output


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


def _continue(raised: Raised, line: str) -> None:
    is_closed = len(raised.lines) >= _MOST_MESSAGE_LINES
    if _ADVICE.match(line.strip()) or _FRAME.match(line):
        raised.lines += [""] * (0 if is_closed else _MOST_MESSAGE_LINES)
    elif not is_closed:
        raised.lines.append(line)


def _add_printed(output: Output, line: str, previous: str) -> None:
    if warning := WARNING.search(line):
        output.warnings.append((warning[1], warning[2]))
    elif caught := _CAUGHT.search(line):
        output.raised.append(Raised(caught[1], [caught[2]], label=line[: caught.start()]))
    elif line.strip() and not _NOISE.match(line.strip()) and not (line[0] == " " and WARNING.search(previous)):
        output.printed.append(line)
