"""The words in which people complain of each kind of symptom."""

from reprobot.reading.wording import NOT, phrases

CRASHES = phrases(
    r"seg(?:mentation)?[ -]?(?:fault|violation)\w*|sig(?:segv|fpe|bus|ill|abrt)|segv|fpe|floating[ -]point exception",
    r"bus error|illegal instruction|abort(?:ed|s)?|core[ -]?dump(?:ed|s)?|double free|(?:exit )?code:? (?:13[469]|-11)",
    r"(?:heap|stack)[ -](?:buffer[ -]overflow|corruption|use-after-free)|fatal python error|hard crash",
    r"(?:kernel|interpreter|process|python) (?:just |silently )?(?:dies|died|crash\w*)",
    r"(?:kills?|crash(?:es)?|takes down) the (?:whole |python |entire )?(?:kernel|interpreter|process)",
)
HANGS = phrases(
    r"hang(?:s|ing|ed)?|hung|dead-?lock(?:s|ed)?|(?:infinite|endless) loop|does(?: not|n't) (?:terminate|finish)",
    r"freezes(?! (?:the|all|my|its|weights|param))|(?:gets?|is|got) stuck(?! (?:at|with|on|near|around)\b)",
    r"never (?:returns|finishes|completes|terminates|ends|exits)(?! (?:an?|the|values?|zeros?)\b| [\d`])",
    r"(?:runs?|blocks?|loops?|spins?|waits?)(?: \w+)? (?:forever|indefinitely)",
)
WARNS = phrases(r"\w*warnings?|warns|deprecat\w+")
NOT_FINITE = phrases(r"nans?|infs?|infinit(?:y|ies)|infinite(?! (?:loop|recursion|wait|recompil))|non-?finite")
MEASURES = phrases(
    r"slow(?:er|ly|ness|down)?|perf(?:ormance)?|latency|throughput|overhead|speed|takes? (?:too |very )?long(?:er)?",
    r"(?:memory|mem) (?:leaks?|usage|use|growth|grows|consumption|increases?)|leak(?:s|ing)? (?:\w+ )?memory"
    r"|compile time|more memory",
)
BREAKS = phrases(
    r"graph[ _-]?breaks?|graph[ -]breaking|(?:breaks?|splits?) (?:the |my |its )?(?:\w+ into \w+ )?graphs?",
    rf"(?:{NOT}|fails? to|unable to) (?:be )?(?:trace|capture)d?|skip(?:s|ped) (?:the )?frame|falls? back to eager",
)
RECOMPILES = phrases(r"re-?compil\w+|(?:cache[ _]size|recompile)[ _]limit")
RAISES = phrases(
    r"rais(?:es?|ed|ing)|throw(?:s|n|ing)?|threw|errors? out|exceptions?|crash(?:es|ed|ing)?|internal assert",
    r"(?:an|this|following|same) error(?! of)|errors(?= (?:on|with|when|for|under)\b|\W*$)",
    r"(?:type|runtime|assertion|(?<!\.)compil\w+|lowering) (?:errors?|failures?)|fails? to (?:export|lower)",
)
# Apart from RAISES, because these could as well be said of a wrong value.
FAILS = phrases(
    rf"fail(?:s|ed|ing|ure)?|error|(?<!graph )breaks?|broken|cannot|can't|unable|{NOT} (?:work|support|compile)\w*",
    r"unsupported|should (?:pass|work)",
)
IS_WRONG = phrases(
    r"wrong(?:ly)?|incorrect(?:ly|ness)?|miscompil\w+|stale|inaccura\w+|garbage|corrupt\w*",
    r"unexpected (?:\w+ )?(?:results?|outputs?|values?)|should (?:be|return|give|print)|ignor(?:es|ed)|overflows?",
    r"instead of|rather than|silently|precision|accuracy|off by",
)
DISAGREES = phrases(
    r"mis-?match\w*|inconsisten\w+|discrepanc\w+|differ(?:s|ently|ences?)?|diverg\w+|disagree\w*|deviat\w+",
    r"(?<!tried )(?<!with )(?<!for )(?<!\bon )different(?! (?:machines?|versions?|ways?|errors?|issues?|bugs?))",
    rf"{NOT} (?:\w+ )?(?:match|agree|equal|the same|identical|close)|non-?deterministic|apart(?! from)|depends on",
    r"should (?:\w+ )?(?:match|agree|be (?:the same|equal|identical|close))(?! to [-`\d])",
)
SHOULD_RAISE = phrases(
    r"(?:should|must|ought to|supposed to|expected(?: it| this)? to|expect (?:it|this) to|please|or(?: else)?|either)"
    r"(?: (?:also|just|be|have|been|instead|either|still|at least|\w+ly)){0,2}"
    r" (?:rais|throw|error|fail|reject|refus|check|validat)\w*",
    r"(?:expect(?:ed|ing)?:?|would (?:have )?(?:like|prefer)\w*)(?: to (?:get|see))?"
    r"(?= (?:an? (?:\w+ )?)?`?(?:\w*error|exception))",
    r"should(?: not|n't) be (?:accepted|allowed)",
    r"should (?:give|be|produce|result in|get) (?:an?|the same)(?= `?(?:\w*error|exception))",
)
DOES_NOT_RAISE = phrases(
    rf"(?<!should )(?!shouldn)(?:{NOT}|fails? to|without|stopped)(?: \w+)? (?:rais|throw|error|reject|complain)\w*",
    r"(?:no|without(?: any| an?)?|missing) (?:\w*error|exception|complaint)s?(?! message)",
    r"silently (?:accept|succeed|pass|allow|run|work)\w*|instead of (?:raising|throwing|an error|silent\w*)",
    r"(?:accepts|succeeds|passes)(?= (?:silently|\S+ that eager|when|where|while|on invalid))",
)
