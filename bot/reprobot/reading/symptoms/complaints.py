"""The words in which people describe each kind of symptom."""

import re

from reprobot.reading.symptoms.errors import SIGNAL_WORDS
from reprobot.reading.wording import NOT, REFERENCE, SUSPECT, affirmed, clauses, phrases, says_it_works

_RAISE = r"(?:rais|throw|errors|error out|reject|refus|fail|complain|validat|catch|detect)\w*"
_AN_ERROR = r"(?:\w*error|exception|complaint|check|validation)s?"

DIES = re.compile(
    SIGNAL_WORDS.pattern
    + r"|\b(?:kernel|interpreter|process|python) (?:just |silently )?(?:dies|died|crash\w*|is killed)"
    r"|\b(?:kills?|crash(?:es)?|takes down) the (?:whole |python |entire )?(?:kernel|interpreter|process)|\bhard crash"
)
HANGS = phrases(
    r"hang(?:s|ing|ed)?|hung|dead-?lock(?:s|ed)?|(?:infinite|endless) loop|does(?: not|n't) (?:terminate|finish)",
    r"freezes(?! (?:the|all|my|its|weights|param))|(?:gets?|is|got) stuck(?! (?:at|with|on|near|around)\b)",
    r"never (?:returns|finishes|completes|terminates|ends|exits|comes back)(?! (?:an?|the|values?|zeros?)\b| [\d`])",
    r"(?:runs?|blocks?|loops?|spins?|waits?|sits?)(?: \w+)? (?:forever|indefinitely)|(?:had|have) to kill",
)
RUNS_OUT = phrases(r"out[ -]of[ -]memory|ooms?|oom-?killed|OutOfMemoryError")
WARNS = phrases(r"\w*warnings?|warns|deprecat\w+")
NOT_FINITE = phrases(r"nans?|infs?|infinit(?:y|ies)|infinite(?! (?:loop|recursion|wait))|non-?finite")
MEASURES = phrases(
    r"slow(?:er|ly|ness|down)?|perf(?:ormance)?|latency|throughput|overhead|speed|takes? (?:too |very )?long(?:er)?",
    r"(?:memory|mem) (?:leaks?|usage|use|growth|grows|consumption|increases?)|leak(?:s|ing)? (?:\w+ )?memory"
    r"|compile time|more memory",
)
RAISES = phrases(
    r"rais(?:es?|ed|ing)|throw(?:s|n|ing)?|threw|errors? out|exceptions?|crash(?:es|ed|ing)?|\w+Error|internal assert",
    r"fail(?:s|ed|ing)? with|(?:an|this|following|same) error(?! of)|errors(?= (?:on|with|when|for|under)\b|\W*$)",
)
# These could as well be said of a wrong value.
GOES_WRONG = phrases(rf"fail(?:s|ed|ing|ure)?|error|breaks?|broken|cannot|can't|unable|{NOT} (?:work|support)\w*")
IS_WRONG = phrases(
    r"wrong(?:ly)?|incorrect(?:ly)?|miscompil\w+|stale|inaccura\w+|garbage|corrupt\w*"
    r"|unexpected (?:\w+ )?(?:results?|outputs?|values?)",
    r"instead of|rather than|should (?:be|return|give|print)|ignor(?:es|ed)|overflows?|silently|precision|off by",
)
DISAGREES = phrases(
    r"mis-?match\w*|inconsisten\w+|discrepanc\w+|differ(?:s|ently|ences?)?|(?:has|have|an?) diff",
    r"diverg\w+|disagree\w*|deviat\w+",
    r"(?<!tried )(?<!with )(?<!for )(?<!\bon )different(?! (?:machines?|versions?|ways?|errors?|issues?|bugs?))",
    rf"{NOT} (?:\w+ )?(?:match|agree|equal|the same|identical|close)|non-?deterministic|apart(?! from)|depends on",
    r"should (?:\w+ )?(?:match|agree|be (?:the same|equal|identical|close))(?! to [-`\d])",
    r"identical results|other (?:numbers|values)",
)
_SHOULD_RAISE = phrases(
    r"(?:should|must|ought to|supposed to|expected(?: it| this)? to|expect (?:it|this) to)"
    r"(?: (?:also|just|be|have|been|instead|either|still|at least|\w+ly)){0,2}"
    r" (?:rais|throw|error|fail|reject|check|validat)\w*",
    r"expect(?:ed|ing)?:?(?: to (?:get|see))? (?:an? (?:\w+ )?`?(?:\w*error|exception)"
    r"|`?\w+error)`?(?! (?:message|of))",
    r"(?:would|I'd|we'd)(?: have)? (?:like|prefer|want|welcome)\w*(?: to (?:get|see))? an? (?:\w+ )?"
    r"`?(?:\w*error|exception)(?!`? (?:message|of))",
    r"(?:validation|an? (?:\w+ )?(?:check|\w*error|exception)) would (?:have|be|help|save)",
    r"(?:bring back|restore|reinstate) th(?:e|is|at) (?:\w+ )?(?:error|exception|check|validation)(?! message)",
    r"should(?: not|n't) be (?:accepted|allowed)|should (?:give|be|produce|result in|get) (?:an?|the same|that)"
    r" `?(?:\w*error|exception)",
)
_STAYS_SILENT = phrases(
    rf"(?:{NOT}|fails? to|without|stopped)(?: \w+)? (?:rais|throw|error|reject|complain)\w*",
    r"(?:no|without(?: any| an?)?) (?:\w*error|exception|complaint)s?(?! message)"
    r"|(?:accepted|succeeds|passes) silently",
    r"nothing (?:(?:is|gets|was) (?:raised|thrown|reported)|object(?:s|ed)|complain(?:s|ed)|stop(?:s|ped) (?:me|it))",
    r"silently (?:accept|succeed|pass|allow|run|work)\w*|instead of (?:raising|throwing|an error)",
)
_TAKES_THE_INVALID = phrases(
    r"(?:accepts?|allows?|takes|tolerates|lets)(?: an?)? (?:invalid|negative|illegal|out-of-\w+|mismatched|impossible)",
    r"(?:can be set to|succeeds? (?:when|with|for)(?: \S+){0,3}?)(?: an?)? (?:invalid|negative|illegal)",
)
# Without a check, the error may also just come later, and be the complaint.
_UNCHECKED = phrases(
    rf"(?:no|without(?: any| an?)?|missing|lacks?|skips?|bypass(?:es)?)(?: \S+){{0,2}} {_AN_ERROR}(?! message)",
    rf"{NOT} (?:check|validat|notic|detect|catch)\w*",
    _TAKES_THE_INVALID.pattern,
)
_GOES_THROUGH = phrases(r"silently|succeeds?|passes|works|runs|accepts?|returns|does(?: not|n't)(?=\W*$)")
_WANTS_ANOTHER_ERROR = phrases(
    r"instead|rather than|better|clear(?:er)?|proper|helpful|informative|meaningful|descriptive|ordinary"
    r"|normal|misleading"
    r"|confusing|cryptic|graceful(?:ly)?|internal assert\w*"
)
_OR_RAISE = phrases(
    r"(?:please|or(?: else)?|either|at least|rather|better to)(?: (?:have|make|let) \S+)?"
    r" (?:raise|throw|reject|refuse|error out|be rejected)",
    r"or(?: at least)? an? (?:\w+ )?`?(?:\w*error|exception)",
)
_SHOULD_WARN = phrases(
    r"(?:should|ought to|expected(?: it| this)? to|or|at least)(?: (?:also|always|at least|\w+ly)){0,2}"
    r" (?:warn|(?:emit|give|issue|print|raise|show|throw) an? `?\w*warning)",
    r"(?:expected|expect|or(?: at least)?) an? `?\w*warning",
)
_DOES_NOT_WARN = phrases(r"(?:does(?: not|n't)|never|no longer|fails to) warns?|(?:missing|no) \w*warning")
_ADVICE = phrases(r"(?:you|we|I|someone|one) (?:should|must) (?:check|validate)")
_RIGHTLY = phrases(r"correctly|rightly|properly|as (?:expected|it should|intended)")
_EAGER = re.compile(r"(?i)(?<!['\"])\beager\b")
_ASKS_IF = re.compile(r"(?i)^(?:if|when|with|using|after|once|removing|changing|replacing|setting)\b")


def complains(pattern: re.Pattern[str], text: str) -> bool:
    """Whether the text says that it happens, and not that it does not, or only somewhere else."""
    return any(affirmed(pattern, clause) for clause in clauses(text))


def would_settle_for_an_error(text: str) -> bool:
    """Of a wrong result, "or else it should raise"."""
    return any(complains(words, text) for words in (_SHOULD_RAISE, _OR_RAISE, _TAKES_THE_INVALID))


def shows_a_lax_check(title: str, printed: list[str]) -> bool:
    """The title is about validation, and the script prints that an attempt got through."""
    is_about_checks = re.search(r"(?i)\b(?:validat|check(?:s|ed|ing)?\b)", title) and not re.search(
        r"(?i)strict|valid |reject|raises|fails|throws", title
    )
    return bool(is_about_checks) and any(_STAYS_SILENT.search(line[:300]) for line in printed[:50])


def lacks_a_warning(title: str, text: str) -> bool:
    """Whether a warning would answer the complaint."""
    wishes = (
        clause
        for clause in clauses(text)
        if re.search(r"(?i)should|ought|expect|would", clause) and not re.search(r"(?i)\b(?:only|once)\b", clause)
    )
    return bool(_DOES_NOT_WARN.search(title)) or any(affirmed(_SHOULD_WARN, clause) for clause in wishes)


def lacks_an_error(title: str, text: str, error_is_quoted: bool) -> bool:
    """Whether the complaint is that nothing is raised. `text` is all that the report says, the title included."""
    said = clauses(text)
    demands = [clause for clause in said if _SHOULD_RAISE.search(clause) and not _ADVICE.search(clause)]
    is_about_values = re.search(r"(?i)wrong|incorrect|corrupt|garbage|nan\b|zeros|ignor", title) and not demands
    in_title = (_STAYS_SILENT.search(title) and any(map(_is_silent, clauses(title)))) or (
        (not error_is_quoted or "succeed" in title) and _UNCHECKED.search(title)
    )
    if (in_title and not is_about_values) or _only_the_reference_raises(said):
        return True
    if error_is_quoted and any(_RIGHTLY.search(clause) for clause in said) and any(map(_is_silent_now, said)):
        return True
    if error_is_quoted:
        wants_another = _WANTS_ANOTHER_ERROR.search(" ".join([title, *demands]))
        return bool(demands) and not wants_another and any(map(_is_silent, said))
    offers_a_choice = all(
        re.search(r"(?i)\b(?:either|at least|or (?!an? |warn|from |in |at ))\b", clause) for clause in demands
    )
    return bool(demands) and not offers_a_choice


def _is_silent(clause: str) -> bool:
    if _is_reference(clause) or _ASKS_IF.match(clause) or re.search(r"(?i)should|expect", clause):
        return False
    return bool(_STAYS_SILENT.search(clause) or re.search(r"(?i)does(?: not|n't)\W*$", clause))


def _is_silent_now(clause: str) -> bool:
    return _is_silent(clause) and re.search(r"(?i)\b(?:now|no longer|any ?more|since)\b", clause) is not None


def _is_reference(clause: str) -> bool:
    return bool(REFERENCE.search(clause)) and not SUSPECT.search(clause)


def _only_the_reference_raises(said: list[str]) -> bool:
    """As in "eager raises, but the compiled function returns a tensor"."""
    raises = re.compile(rf"(?i)\b{_RAISE}")
    raising = [clause for clause in said if _is_reference(clause) and affirmed(raises, clause)]
    suspects = [clause for clause in said if SUSPECT.search(clause) and not REFERENCE.search(clause)]
    if any(_RIGHTLY.search(clause) for clause in raising) and any(map(_STAYS_SILENT.search, suspects)):
        return True
    eager_raises = any(_EAGER.search(clause) and not says_it_works(_RIGHTLY.sub("", clause)) for clause in raising)
    compiled = [clause for clause in suspects if re.search(r"(?i)compil|inductor", clause)]
    return eager_raises and any(_STAYS_SILENT.search(clause) or affirmed(_GOES_THROUGH, clause) for clause in compiled)
