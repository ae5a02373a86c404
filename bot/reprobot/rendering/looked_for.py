"""Says what the bot took the symptom to be, so that a reader can tell at a glance if it misread the report."""

from reprobot.rendering.markdown import code
from reprobot.rendering.measurements import measured_symptom
from reprobot_core.matrix import Matrix
from reprobot_core.plan import Plan
from reprobot_core.predicate.messages import gist
from reprobot_core.predicate.tokens import tokenize, values_of
from reprobot_core.symptom import Symptom

_SELF_EVIDENT = {
    "exception": "an internal error, a failing check of the script's own, or an error that only comes with compile on",
    "missing-error": "an input that is refused with compile off and accepted with compile on",
    "output": "results that should agree and do not",
}


def looked_for(plan: Plan, claim: Symptom) -> str:
    what = describe(plan, claim)
    if claim.basis == "runs":
        return f"Looked for: {_SELF_EVIDENT.get(claim.kind) or what}, which needs no words to be a fault"
    if claim.basis == "person":
        return f"Looked for: {what}, as asked"
    if claim.basis == "output" or not claim.words or claim.actual or (claim.message and claim.kind != "graph-break"):
        return f"Looked for: {what}"
    return f"Looked for: {what}, going by {'the title' if claim.basis == 'title' else code(claim.words, 100)}"


def error_found(matrix: Matrix) -> str:
    """Name the error that was taken as the symptom, where the report quotes none."""
    shown = matrix.showing[-1].shown if matrix.showing else None
    if shown is None or shown.error is None or matrix.claims[0].message:
        return ""
    quoted = ": ".join(filter(None, (*shown.error.names[:1], gist(shown.error.message))))
    return "" if quoted == matrix.claims[0].name else f". Found: {code(quoted, 140)}"


def describe(plan: Plan, claim: Symptom) -> str:
    if claim.cost:
        return measured_symptom(claim)
    quoted = ": ".join(filter(None, (claim.name.rpartition(".")[2], gist(claim.message))))
    return {
        "exception": code(quoted, 140) if quoted else "an exception",
        "signal": "a crash",
        "hang": f"a hang (still running after {plan.timeout} s)",
        "out-of-memory": "running out of memory",
        "warning": code(quoted, 140) if quoted else "a warning",
        "log": "the log lines in the report",
        "graph-break": "a graph break",
        "recompile": "repeated recompiles" if claim.name else "a recompile",
        "missing-error": _missing_error(claim),
        "non-finite": f"{ {'nan': 'NaN', 'inf': 'inf'}.get(claim.name, 'NaN or inf') } in the results",
        "output": _output(claim),
        "varying-output": "output that differs from one start to the next",
        "test-failure": "a failing test" + (f", with {code(quoted, 140)}" if quoted else ""),
        "text": f"the output {code(claim.message, 140)}",
        "behaviour": "the behaviour that was named as the bug",
        "unknown": "nothing in particular, since the report names no symptom that a run can show",
    }[claim.kind]


def _missing_error(claim: Symptom) -> str:
    if claim.name == "AssertionError" and claim.line and not claim.message:
        return f"the assert at line {claim.line} passing"
    return f"no error{' or warning' * bool(claim.enough_warnings)} where the report expects one"


def _output(claim: Symptom) -> str:
    actual, expected = _values(claim.actual), _values(claim.expected)
    if claim.disagreement:
        return "results that should agree and do not" + (f", as in {actual}" if actual and "…" not in actual else "")
    if actual:
        return f"the output {actual}" + (f" in place of {expected}" if expected else "")
    if claim.alarms or claim.status:
        return f"the script printing {code(claim.alarms[0], 60)}" if claim.alarms else f"exit status {claim.status}"
    return f"any other output than {expected}" if expected else "wrong results"


def _values(quoted: tuple[str, ...]) -> str:
    lines = [line for line in quoted if values_of(tokenize(line))] or [line for line in quoted if tokenize(line)]
    return code(" ".join(lines), 80) if lines else ""
