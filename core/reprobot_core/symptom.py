"""What the reporter says goes wrong, in a form that a run can be checked against."""

from dataclasses import dataclass
from typing import Literal

SymptomKind = Literal[
    "exception",  # raised, or caught and printed; with no `name` and no `message`, the report only says "it throws"
    "signal",  # the process dies; with no `name`, by any fatal signal
    "hang",
    "out-of-memory",
    "warning",
    "log",  # log lines, quoted in `actual`
    "missing-error",  # it should raise and does not; `name` and `message` describe the right error, if one is quoted
    "non-finite",  # `name` is "nan", "inf" or empty for either
    "output",  # wrong printed values, or two sides that disagree
    "test-failure",  # a test command fails
    "unknown",  # the report names nothing that a run can show, such as slowness
]


@dataclass(frozen=True)
class Symptom:
    kind: SymptomKind = "unknown"
    # The exception's class as quoted, the warning's category, or the signal ("SIGSEGV").
    name: str = ""
    # The exception's or warning's text as quoted, without the class. Of a chain, the last exception's.
    message: str = ""
    # Lines that the reporter saw the script print, in order, without tracebacks and shell prompts.
    # Filled for every kind. A value given in a code comment or in the prose is one line.
    actual: tuple[str, ...] = ()
    # Lines or values that the reporter calls good, in the same form.
    expected: tuple[str, ...] = ()
    # The report says that two results should agree and do not (eager and compiled, CPU and CUDA, batched and single).
    disagreement: bool = False
    # The class of exception that the reporter would like in place of the reported one, or of a wrong value.
    wanted: str = ""
    # Where the reporter would settle for a warning: one more than those that the script gives them already. Else 0.
    enough_warnings: int = 0
    # Texts that the script prints only when it finds the bug, such as "FAIL".
    alarms: tuple[str, ...] = ()
    # The exit status by which the script says so, where the report names it; else 0.
    status: int = 0
    # The line of the script that fails, or that should; 0 if the report does not show it.
    line: int = 0


@dataclass(frozen=True)
class StatedSymptom:
    """A person's word on what the bug is: `/symptom` or `--symptom`."""

    kind: Literal["behaviour", "error", "output"]
    # For `behaviour`, its key, or its letter where no earlier run gave a key. Otherwise the text to look for.
    text: str
