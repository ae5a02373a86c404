"""What a report may be saying goes wrong, in a form that a run can be checked against."""

from dataclasses import dataclass
from typing import Literal, get_args

from reprobot_core.output import parse_output

SymptomKind = Literal[
    "exception",  # raised, or caught and printed; with no `name` and no `message`, the report only says "it fails"
    "signal",  # the process dies
    "hang",
    "out-of-memory",
    "warning",
    "log",  # log lines, quoted in `actual`
    "graph-break",  # or a skipped frame; `message` holds the words that say of what
    "recompile",  # `name` is "repeated" where the report complains of more than one
    "missing-error",  # it should raise and does not; `name` and `message` describe the right error, if one is quoted
    "non-finite",  # `name` is "nan", "inf" or empty for either
    "output",  # wrong printed values, or two sides that disagree
    "varying-output",  # the script prints something else each time that it is started
    "test-failure",  # a test command fails
    "slowdown",  # this and the next two are measured, and `cost` has the details
    "leak",
    "peak-memory",
    "text",  # the output holds `message`, as a person stated
    "behaviour",  # the behaviour whose key is `message`, as a person stated
    "unknown",  # the report names nothing that a run can show
]

# Where a claim comes from, strongest first. `runs` is evidence that needs no words, such as a crash.
Basis = Literal["person", "output", "title", "prose", "runs"]

# The `name` of a `signal` claim that only a sanitizer's report backs.
SANITIZER = "AddressSanitizer"
# The `name` of one in which the allocator found its heap damaged.
DAMAGED_HEAP = "heap corruption"


# What a time or a peak is compared with: an earlier torch, compile off, or other code in the same script.
Against = Literal["version", "eager", "other-side"]


@dataclass(frozen=True)
class CostClaim:
    """What a report says of time or memory."""

    against: Against = "version"
    # The two sides, where the report names them: versions, or its words for two pieces of code. Untrusted text.
    slow: str = ""
    fast: str = ""
    # How many times the slow side takes; 0 if the report does not say.
    factor: float = 0.0
    # The times that the reporter pasted, by label. They tell the sides apart, and are never compared with ours.
    times: tuple[tuple[str, float], ...] = ()
    # It is about compile time, so nothing is warmed up.
    is_cold: bool = False
    needs_all_threads: bool = False
    bytes_per_iteration: float = 0.0


@dataclass(frozen=True)
class Symptom:
    """One claim. A report may make several, and the runs choose among them."""

    kind: SymptomKind = "unknown"
    # The exception's class as quoted, the warning's category, or the signal ("SIGSEGV").
    name: str = ""
    # The exception's or warning's text as quoted, without the class. Of a chain, the last exception's.
    message: str = ""
    # Lines that the reporter saw the script print, in order. A value from a comment or the prose is one line.
    actual: tuple[str, ...] = ()
    # Lines or values that the reporter calls good, in the same form.
    expected: tuple[str, ...] = ()
    # Two results should agree and do not (eager and compiled, CPU and CUDA, batched and single).
    disagreement: bool = False
    # The class of exception that the reporter would accept in place of this symptom; "Exception" for any.
    wanted: str = ""
    # Where the reporter would settle for a warning: one more than those that the script gives them already. Else 0.
    enough_warnings: int = 0
    # Texts that the script prints only when it finds the bug, such as "FAIL".
    alarms: tuple[str, ...] = ()
    # The exit status by which the script says so, where the report names it; else 0.
    status: int = 0
    # The line of the script that fails, or that should; 0 if the report does not show it.
    line: int = 0
    basis: Basis = "output"
    # The words of the report that it was read from. Untrusted text.
    words: str = ""
    # Only a claim that is measured has this.
    cost: CostClaim | None = None

    @property
    def rank(self) -> int:
        """Return the strength of its basis: lower is stronger."""
        return get_args(Basis).index(self.basis)

    @property
    def names_nothing(self) -> bool:
        """Whether it says no more than "it fails", which may as well be said of a wrong value or of a graph break."""
        return self.kind in ("unknown", "exception") and not (self.name or self.message)

    @property
    def is_weak(self) -> bool:
        """Whether a run may fit it by chance."""
        return self.is_vague or self.is_a_setting or self.basis == "prose"

    @property
    def is_a_setting(self) -> bool:
        """Whether it is a graph break or a recompile that is named without a log, and so may not be the complaint."""
        return self.kind in ("graph-break", "recompile") and self.basis in ("title", "prose")

    @property
    def is_vague(self) -> bool:
        """Whether it only says "it fails", "it should raise" or "it is wrong", which fit almost any run."""
        has_details = self.name not in ("", "Exception") or self.message or self.actual or self.expected
        return self.kind in ("exception", "missing-error", "output") and not has_details


@dataclass(frozen=True)
class StatedSymptom:
    """The symptom as a person states it, with `/symptom` or `--symptom`."""

    kind: Literal["behaviour", "error", "output"]
    # For `behaviour`, its key, or its letter where no earlier run gave a key. Otherwise the text to look for.
    text: str

    @property
    def claim(self) -> Symptom:
        if self.kind != "error":
            return Symptom("text" if self.kind == "output" else "behaviour", message=self.text, basis="person")
        output = parse_output(self.text)
        if output.crashes and not output.errors:
            return Symptom("signal", basis="person")
        name, message = (output.errors[-1].name, output.errors[-1].message) if output.errors else ("", self.text)
        return Symptom("exception", name, message, basis="person")
