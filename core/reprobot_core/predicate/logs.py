"""Warnings and logs as a symptom."""

import re

from reprobot_core.observation import Run
from reprobot_core.predicate import failures, messages, quotes
from reprobot_core.predicate.sighting import Context, Sighting, cut_short
from reprobot_core.report import Script
from reprobot_core.text import plain

MOST_LINES = 60
_ARTIFACT = re.compile(r"\[__\w+\]")
_DEPRECATION = re.compile(r"(?i)deprecat|FutureWarning|prototype|experimental|beta state")


def warning(script: Script, run: Run, context: Context) -> Sighting:
    symptom = script.symptom
    category = symptom.name.rpartition(".")[2]
    warned = [line for line in plain(run.output).splitlines() if quotes.WARNING.search(line) or quotes.LOG.match(line)]
    if messages.words(symptom.message):
        # A warning that is quoted within a paragraph may run on into the reporter's own words.
        opening = re.split(r"(?<=[a-z]{2}\.)\W", symptom.message)[0]
        quoted = opening if len(messages.words(opening)) >= 6 else symptom.message
        share = messages.resemblance(quoted, "\n".join(warned))
        found = share >= 0.7 or messages.is_printed(category, symptom.message, run.output)
    else:
        share, found = 0.0, any((category or "Warning") in line for line in warned)
    if found:
        return Sighting("reproduced", "it gave the reported warning")
    if not run.finished:
        return cut_short(run)
    if mishap := failures.caught_instead(script, run, context):
        return mishap
    if "record=True" in script.source and context.witness is None:
        return Sighting("inconclusive", "it records its warnings, so they may not show")
    if share >= 0.4:
        return Sighting("inconclusive", "it gave a warning that may be the reported one, reworded")
    return Sighting("clean", "it ran to its end without the warning")


def warns_as_wished(script: Script, run: Run) -> bool:
    """Only a warning about the script's own lines counts, and no notice of deprecation: any new version has those."""
    if not script.symptom.enough_warnings:
        return False
    given = {line for line in plain(run.output).splitlines() if quotes.WARNING.search(line)}
    own = (line for line in given if f"{script.name}:" in line and not _DEPRECATION.search(line))
    return sum(1 for _ in own) >= script.symptom.enough_warnings


def _entry(line: str) -> list[str]:
    """A log line's words, without the time, the process and the place in torch."""
    prefix = quotes.LOG.match(line)
    return messages.words(_ARTIFACT.sub("", line[prefix.end() if prefix else 0 :].partition("  #")[0]))[:30]


def _sections(lines: list[str], headings: list[str]) -> list[bool]:
    """Whether anything is logged after each of the script's own lines."""
    logged: list[bool] = []
    for line in lines:
        if len(logged) < len(headings) and line.strip() == headings[len(logged)]:
            logged.append(False)
        elif logged and quotes.LOG.match(line):
            logged[-1] = True
    return logged


def log(script: Script, run: Run, context: Context) -> Sighting:
    quoted = [line for line in (*script.symptom.actual, *script.symptom.message.splitlines()) if line.strip()]
    seen = plain(run.output).splitlines()
    headings = [line.strip() for line in quoted if line.strip() in script.source and not quotes.LOG.match(line)]
    wanted = [entry for line in quoted if line.strip() not in headings and (entry := _entry(line))][:MOST_LINES]
    entries = {tuple(_entry(line)) for line in seen}
    found = sum(any(_is_same_entry(entry, other) for other in entries) for entry in wanted)
    if wanted and found * 2 >= len(wanted):
        if _sections(quoted, headings) == _sections(seen, headings):
            return Sighting("reproduced", "it logged the reported lines")
        return Sighting("inconclusive", "it logged the reported lines, but at other points of the script")
    if not run.finished:
        return cut_short(run)
    if mishap := failures.caught_instead(script, run, context):
        return mishap
    same_log = set(_ARTIFACT.findall("\n".join(quoted))) & set(_ARTIFACT.findall(run.output))
    if found or same_log or not wanted or context.witness is None:
        return Sighting("inconclusive", "its log is not the reported one")
    return Sighting("clean", "the reported lines are gone from its log")


def _is_same_entry(quoted: list[str], seen: tuple[str, ...]) -> bool:
    return len(set(quoted) & set(seen)) * 2 >= len(set(quoted)) and messages.likeness(quoted, list(seen)) >= 0.7
