"""Rules for a warning, for log lines, and for a text that a person says to look for."""

import re

from reprobot_core.observation import Run
from reprobot_core.output import LOG
from reprobot_core.predicate import messages, tokens
from reprobot_core.predicate.behaviour import behaviour_of, output_of
from reprobot_core.predicate.errors import clean_unless_failed
from reprobot_core.predicate.outcome import Context, RunOutcome
from reprobot_core.symptom import Symptom

MOST_LINES = 60
_LOG_NAME = re.compile(r"\[__\w+\]")
_LOGGED_UNASKED = re.compile(r"(?:\[rank\d+\]: ?)?\[?[WE]\d{3,4} ")
_DEPRECATION = re.compile(r"(?i)deprecat|FutureWarning|prototype|experimental|beta state")


def warning(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    output = output_of(run)
    given = [f"{category}: {message}" for category, message in output.warnings] + output.logs
    given += [f"{one.category}: {one.message}" for one in run.warnings]
    given += [f"{one.names[0]}: {one.message}" for one in run.raised if "Warning" in one.names]
    # A warning that is quoted within a paragraph may run on into the reporter's own words.
    opening = re.split(r"(?<=[a-z]{2}\.)\W", claim.message)[0]
    quoted = opening if len(messages.words(opening)) >= 6 else claim.message
    if messages.words(quoted):
        share = messages.resemblance(quoted, "\n".join([*given, *output.printed]))
    elif output.warnings and not claim.name and (off := context.uncompiled):
        # With no words to go by, a warning is the compiler's only if it comes more often than with compile off.
        share = 1.0 if len(output.warnings) > len(output_of(off).warnings) else 0.5 * (context.reproducing is None)
    else:
        share = float(any((claim.name.rpartition(".")[2] or "Warning") in line for line in given))
    if share >= 0.7:
        return RunOutcome("reproduced", "it gave the reported warning", exact=bool(quoted))
    if share >= 0.4 or (context.script.records_warnings and context.reproducing is None):
        return RunOutcome("inconclusive", "it may give the reported warning in other words, or record it")
    return clean_unless_failed(claim, run, context, "it ran to its end without the warning")


def warns_as_wished(claim: Symptom, run: Run) -> bool:
    """Whether the run gives the warning that the report asks for. Deprecation warnings do not count."""
    own = {one.message for one in run.warnings if one.line and not _DEPRECATION.search(one.category + one.message)}
    return 0 < claim.enough_warnings <= len(own)


def log(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    wanted = [entry for line in claim.actual if messages.words(entry := _entry(line))][:MOST_LINES]
    seen = "\n".join(dict.fromkeys(map(_entry, output_of(run).logs)))
    found = sum(messages.resemblance(entry, seen) >= 0.7 for entry in wanted)
    if wanted and found * 2 >= len(wanted):
        return RunOutcome("reproduced", "it logged the reported lines", exact=True)
    # Warnings and errors are logged unasked. Other lines may take a switch that the report leaves out.
    needs_a_switch = context.reproducing is None and not all(map(_LOGGED_UNASKED.match, claim.actual))
    if run.finished and (found or needs_a_switch or _LOG_NAME.search(run.output)):
        return RunOutcome("inconclusive", "it does not log the reported lines")
    return clean_unless_failed(claim, run, context, "the reported lines are gone from its log")


def _entry(line: str) -> str:
    """Return a log line without the time, the process and the place in torch."""
    prefix = LOG.match(line.strip())
    return _LOG_NAME.sub("", line.strip()[prefix.end() if prefix else 0 :].partition("  #")[0])[:300]


def text(claim: Symptom, run: Run, context: Context) -> RunOutcome:
    wanted = tuple(token for line in tokens.lines_of([claim.message]) for token in line)
    # A number must not match a part of another, so a text with one is compared by its tokens.
    literal = re.escape(" ".join(claim.message.split()))
    as_written = re.search(rf"(?<![\w.]){literal}(?!\.?\w)", " ".join(run.output.split()))
    if as_written or (wanted and tokens.occurs(wanted, behaviour_of(run).stream, tokens.same)):
        return RunOutcome("reproduced", "it printed that text", exact=True)
    return clean_unless_failed(claim, run, context, "it did not print that text")
