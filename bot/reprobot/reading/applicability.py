"""Tells a report of a bug at run time from everything else that is filed as an issue."""

import re

from reprobot.reading import complaints
from reprobot.reading.blocks.piece import Piece
from reprobot.reading.blocks.post import prose_of
from reprobot.reading.wording import affirmed, phrases, says_it_fails, sentences
from reprobot.thread import Thread
from reprobot_core.output import shows_failure

_OTHER_FORM = re.compile(
    r"(?i)\W*(?:the feature, motivation|feature(?: request)?\W*$|the doc issue|documentation\W*$"
    r"|questions? (?:and|&) help"
    r"|suggest a potential alternative|pitch\W*$|motivation\W*$|proposal\W*$)"
)
_OTHER_TAG = re.compile(
    r"(?i)[\[(](?:rfc|feature(?: request)?|feat|fr|proposal|docs?|documentation|question|discussion|tracker|tracking"
    r"|umbrella|meta|build|enhancement|request|roadmap|be)[\])]"
    r"|^\W*(?:rfc|feature request|proposal|docs?|question|tracking)\s?:"
    r"|\b(?:tracking issue|umbrella issue|(?:issue|release) tracker|tracker$|roadmap|feature request)"
    r"|^(?:DISABLED|UNSTABLE) "
)
_TRACKS = phrases(
    r"this (?:is an? (?:umbrella|tracking|meta|tracker)[ -](?:issue|task)|issue (?:tracks|is to track|collects))"
)
_OTHER_LABELS = {
    "feature",
    "enhancement",
    "feature request",
    "question",
    "documentation",
    "module: docs",
    "module: build",
}
_WISH = re.compile(
    r"(?i)(?:\[[^\]]{0,40}\] ?){0,4}(?:please )?"
    r"(?:add|support|allow|implement|expose|provide|introduce|deprecate|improve|document|enable|remove|rename"
    r"|refactor) "
)
_ASKS = re.compile(
    r"(?i)(?:how (?:do|to|can|should|does)|is (?:there|it possible)|what(?:'s| is| are)|can (?:i|we)|which) "
)
_SAYS_SO = phrases(
    r"not (?:really )?a bug(?: report)?(?=[,.;:]| but| just)|just a question|this is a (?:question|feature request)"
)
_WOULD_LIKE = phrases(r"would be (?:nice|great|useful|helpful|good)|(?:I|we)(?: would|'d) like|(?:I|we) propose")
_DOCS = phrases(r"typos?|docstrings?|docs?|documentation|tutorial|readme|broken link")
_STATIC_TYPING = phrases(r"mypy|pyright|pylance|pyrefly|type stubs?|\w*\.pyi")
_AGAINST_DOCS = phrases(
    r"(?:against|contrary to|despite|unlike|violates|contradicts|not (?:follow|match)) (?:the |its )?doc\w*"
)
_BUILD = phrases(
    r"(?:build|building|compil\w+|install\w*)(?: \S+){0,3} from source|build (?:fail\w*|errors?|breaks?|is broken)",
    r"(?:fail\w* to|cannot|can't|unable to|could not|error) (?:build|install)\w*|pip install|conda install|cmake",
    r"installation|setup\.py|linker error|undefined reference",
)
_BUILD_OUTPUT = re.compile(
    r"CMake Error|ninja: build stopped|No matching distribution|setup\.py (?:develop|install|build)"
)
_COMPILER_OUTPUT = re.compile(r"\berror(?: C\d+)?: |ERROR: |FAILED: |undefined reference|\bmake(?:\[\d\])?: ")
# How the feedback button on PyTorch's documentation opens an issue.
_PAGE_FEEDBACK = re.compile(r"(?i)\W*there is the following issue on this page")
_POINTS_AT_SOURCE = re.compile(r"(?i)\blines? \d+(?:(?:-| and |, )\d+)? (?:in|of) `?[\w/]{1,100}\.(?:py|cpp|cu|h)\b")
_REPORT_FORM = re.compile(
    r"(?im)^[^\w\n]*+(?:steps )?to reproduce|\bactual(?: \w+)?\W{0,3}:|^[^\w\n]*+(?:actual|observed) \w+[^\w\n]*+$"
)
_ABOUT_WORDING = phrases(
    r"typos?|(?:fix|update|correct|clarify) the (?:docs?|docstring|documentation)|(?:broken|dead) link"
)


def is_runtime_bug(thread: Thread, pieces: list[Piece], has_script: bool) -> bool:
    title, prose = thread.title[:500], prose_of(pieces)
    headings = [piece.text for piece in pieces if piece.kind == "heading"]
    is_bug_form = any(re.search(r"(?i)\bbug\b", heading) for heading in headings)
    if _OTHER_TAG.search(title) or _TRACKS.search(prose) or (not is_bug_form and any(map(_OTHER_FORM.match, headings))):
        return False
    if _PAGE_FEEDBACK.match(prose):
        return False
    if not is_bug_form and _OTHER_LABELS & {label.lower() for label in thread.labels}:
        return False
    outputs = [piece.text for piece in pieces if piece.kind in ("output", "command", "foreign")]
    if not has_script and (_BUILD.search(title) or any(map(_BUILD_OUTPUT.search, outputs))):
        return False
    fails = any(map(shows_failure, outputs))
    if not has_script and _BUILD.search(prose) and any(map(_COMPILER_OUTPUT.search, outputs)):
        return False
    if _STATIC_TYPING.search(title) and not fails:
        return False
    misbehaves = has_script and (_complains(prose) or _AGAINST_DOCS.search(title)) and not _is_about_wording(title)
    if _DOCS.search(title) and not fails and not misbehaves:
        return False
    if not has_script and not outputs and _ABOUT_WORDING.search(prose):
        return False
    if _WISH.match(title) and not says_it_fails(title) and not (is_bug_form and (fails or _complains(prose))):
        return False
    if fails:
        return True
    if _SAYS_SO.search(prose) or len(re.findall(r"(?m)^[-*] \[[ xX]\] .*(?:#\d|/issues/|/pull/)", prose)) >= 3:
        return False
    statements = [sentence for sentence in sentences(f"{title}\n{prose}") if not _ASKS.match(sentence)]
    if _complains("\n".join(statements)):
        return True
    only_asks = not outputs and (title.endswith("?") or _ASKS.match(title)) and "?" in f"{title}{prose}"
    if only_asks or _WOULD_LIKE.search(prose) or (not outputs and _POINTS_AT_SOURCE.search(prose)):
        return False
    has_code = any(piece.kind == "code" for piece in pieces)
    return is_bug_form or has_code or has_script or bool(outputs or _REPORT_FORM.search("\n".join([*headings, prose])))


def _is_about_wording(title: str) -> bool:
    return re.search(r"(?i)typo|(?:in|of) the doc|docs? (?:for|of)|documentation (?:for|of)", title) is not None


def _complains(text: str) -> bool:
    patterns = (complaints.CRASHES, complaints.HANGS, complaints.NOT_FINITE, complaints.MEASURES, complaints.WARNS)
    text = re.sub(r"(?i)wrong (?:place|forum|repo\w*)|a bug\b|freez\w+|instead of|rather than", "", text)
    return (
        says_it_fails(text)
        or bool(complaints.DISAGREES.search(text) or complaints.IS_WRONG.search(text))
        or any(affirmed(one, text) for one in patterns)
    )
