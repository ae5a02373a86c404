"""Parses a script's output into printed lines, errors, warnings, logs and crashes.

The same parser reads what a reporter pasted and what a run printed, so that the two can be compared.
"""

import re
from dataclasses import dataclass, field

MOST_LINE_CHARACTERS, MOST_MESSAGE_LINES, MOST_MESSAGE_CHARACTERS = 2_000, 30, 4_000

TRACEBACK = re.compile(
    r"[^\n]{0,80}?Traceback \(most recent call last\)|\s*+File \"[^\"\n]{1,300}\", line \d|-{60,}+\s*+$"
)
# The class, with its module if it is given, and the start of the message.
EXCEPTION = re.compile(
    r"((?:[A-Za-z_]\w{0,40}\.){0,8}"
    r"(?:(?:[A-Z_]\w{0,60})?(?:Error|Exception)|KeyboardInterrupt|StopIteration|Unsupported|BackendCompilerFailed)"
    r"|torch\.(?:\w{1,40}\.){1,8}[A-Z]\w{2,60}(?=: ))(?:: ?(.*)|\s*+$)"
)
WARNING = re.compile(r"(?<![\w.])(?:\w{1,30}\.){0,6}((?:[A-Z]\w{0,40})?Warning): ?(.*)")
LOG = re.compile(
    r"(?:\[rank\d+\]: ?)?(?:\[?[VDIWE]\d{3,4} \d\d:\d\d:\d\d[^\]]{0,200}\]?|\[\d{4}-\d\d-\d\d [\d:,.]+\] "
    r"|(?:DEBUG|INFO|WARNING)[: ])"
)
CRASH = re.compile(
    r"(?i)[^\n=#]{0,120}?(?:segmentation fault|\(core dumped\)|floating point exception|bus error|illegal instruction"
    r"|fatal python error|terminate called|double free|free\(\): invalid|malloc\(\): |corrupted size|AddressSanitizer"
    r"|signal:? (?:\d+: ?)?SIG(?:SEGV|ABRT|FPE|BUS|ILL)|\d +(?:abort|killed) +python)"
    r"|(?:Aborted|Killed)(?:$|: \d| +python)"
    r"|Abort trap"
)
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
# An error that a script caught and printed after a label, or as `print(type(error), error)` does.
_CAUGHT = re.compile(
    r"(?<![\w.])((?:[a-z_]\w{0,30}\.){0,6}[A-Z]\w{1,50}(?:Error|Exception)|Unsupported)(?:: ?|\(['\"]|'> )(.+)"
)
_FRAME = re.compile(r"\s*+(?:File \"|File \S+:\d+|Cell In|<ipython-input|\S+ in \S+\()")
_ARROW = re.compile(r"-*+> ?\d+ (.*)")


@dataclass
class PrintedError:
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
    # Nothing marks the end of an error's message, so the lines after its first one are in here too.
    printed: list[str] = field(default_factory=list)
    # Of a chain, only the last.
    errors: list[PrintedError] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    crashes: list[str] = field(default_factory=list)
    has_traceback: bool = False


def shows_failure(text: str) -> bool:
    output = parse_output(text)
    return bool(output.errors or output.crashes or output.has_traceback) or bool(re.search(r"\bFAILED\b", text))


def parse_output(*texts: str) -> Output:
    """Parse one or more blocks of output into one result."""
    output = Output()
    for text in texts:
        parser = _Parser(output)
        for line in text.split("\n"):
            margin = _MARGIN.match(line)
            parser.take(line[margin.end() if margin else 0 :][:MOST_LINE_CHARACTERS].rstrip())
    return output


@dataclass
class _Parser:
    output: Output
    # The source lines so far, while inside a traceback.
    frames: list[str] | None = None
    # The error whose message may go on, and whether torch's advice, which is no part of it, has begun.
    current: PrintedError | None = None
    in_advice: bool = False
    previous: str = ""

    def take(self, line: str) -> None:
        bare = line.strip()
        if _CHAIN.match(bare):
            del self.output.errors[-1:]
            self.current = None
        elif LOG.match(bare):
            self.output.logs.append(bare)
        elif self._starts_traceback(line):
            self.frames, self.current = self.frames or [], None
        elif error := self._error(line):
            self.output.errors.append(error)
            self.frames, self.current, self.in_advice = None, error, False
        elif CRASH.match(bare) and not (self.frames is not None and line.startswith(" ")):
            self.output.crashes.append(bare)
            self.current = None
        elif self.frames is not None:
            arrow = _ARROW.match(bare)
            self.frames += [arrow[1].strip()] if arrow else [bare] * self.previous.lstrip().startswith('File "')
        else:
            self._other(line)
        self.previous = line

    def _starts_traceback(self, line: str) -> bool:
        if line.lstrip().startswith("---") or not TRACEBACK.match(line):
            return False
        # Dynamo, TorchScript and the DataLoader quote a second traceback inside their message.
        is_quoted = _FRAME.match(line) or re.search(r"(?i)original|TorchScript", line + self.previous)
        self.output.has_traceback |= not (self.current and is_quoted)
        return not (self.current and is_quoted)

    def _error(self, line: str) -> PrintedError | None:
        is_source = self.frames is not None and line.startswith(" ") and _FRAME.match(self.previous)
        lines = self.current.lines if self.current else [""]
        if is_source or (len(lines) < 3 and lines[0].endswith(("raised:", "following error:"))):
            return None
        if line.startswith("assert ") and self.frames is None:  # as pytest shows it
            return PrintedError("AssertionError", [""])
        found = EXCEPTION.match(line.strip())
        if found is None and self.frames and self.previous.startswith(" ") and not _FRAME.match(line):
            found = re.match(r"((?:\w{1,40}\.){0,8}[A-Z][a-z]+[A-Z]\w{0,60}): (.*)", line)  # any class can end one
        if found is not None and found[1] == "Error":  # a script's own label, and no class
            found = _CAUGHT.match(found[2] or "") or found
        return found and PrintedError("" if found[1] == "Error" else found[1], [found[2] or ""], self.frames or [])

    def _other(self, line: str) -> None:
        if self.current:
            self.in_advice = self.in_advice or bool(_ADVICE.match(line.strip()) or _FRAME.match(line))
            if not self.in_advice and len(self.current.lines) < MOST_MESSAGE_LINES:
                self.current.lines.append(line)
        is_quoted_source = line.startswith(" ") and (WARNING.search(self.previous) or _FRAME.match(self.previous))
        if warning := WARNING.search(line):
            self.output.warnings.append((warning[1], warning[2]))
        elif not (self.current and self.current.frames) and (caught := _CAUGHT.search(line)):
            self.output.errors.append(PrintedError(caught[1], [caught[2]], label=line[: caught.start()]))
        elif line.strip() and not (is_quoted_source or _NOISE.match(line.strip()) or _FRAME.match(line)):
            self.output.printed.append(line)
