"""Says what the bot took the symptom to be, so that a reader can tell at a glance if it misread the report."""

from reprobot.rendering.markdown import code
from reprobot_core.plan import Plan
from reprobot_core.predicate.messages import gist
from reprobot_core.predicate.quotes import own_lines, tokens
from reprobot_core.report import Script
from reprobot_core.symptom import Symptom


def looked_for(plan: Plan, script: Script) -> str:
    symptom = script.symptom
    if not symptom.actual and (symptom.alarms or symptom.status):
        sign = f"printing {code(symptom.alarms[0], 60)}" if symptom.alarms else f"exiting with {symptom.status}"
        return f"Looked for: the script's own check failing, by {sign}"
    quoted = ": ".join(filter(None, (symptom.name.rpartition(".")[2], gist(symptom.message))))
    described = {
        "exception": code(quoted, 140) if quoted else "an exception",
        "signal": f"a crash by {code(symptom.name)}" if symptom.name else "a crash",
        "hang": f"a hang (still running after {plan.timeout} s)",
        "out-of-memory": "running out of memory",
        "warning": code(quoted, 140) if quoted else "a warning",
        "log": "the log lines in the report",
        "missing-error": f"no error{' or warning' * bool(symptom.enough_warnings)} where the report expects one",
        "non-finite": f"{ {'nan': 'NaN', 'inf': 'inf'}.get(symptom.name, 'NaN or inf') } in the results",
        "output": _output(symptom),
        "test-failure": "a failing test" + (f", with {code(quoted, 140)}" if quoted else ""),
        "unknown": "a failure of the script's own checks, since the report names no symptom that a run can show",
    }[symptom.kind]
    return f"Looked for: {described}"


def _output(symptom: Symptom) -> str:
    actual, expected = _values(symptom.actual), _values(symptom.expected)
    if symptom.disagreement:
        return "results that should agree and do not" + (f", as in {actual}" if actual and "…" not in actual else "")
    if actual:
        return f"the output {actual}" + (f" in place of {expected}" if expected else "")
    return f"any other output than {expected}" if expected else "wrong results"


def _values(quoted: tuple[str, ...]) -> str:
    lines = [line for line in own_lines(quoted) if any(token.is_value for token in tokens(line))]
    return code(" ".join(lines), 80) if lines else ""
