"""The words in which people complain of time and memory."""

from reprobot.reading.wording import NOT, phrases

_MEMORY = r"(?:mem(?:ory)?|v?ram|rss)"
_RISES = r"(?:grow|climb|ris|increas|creep|accumulat|balloon|go(?:es|ing) up)\w*"
_ON_AND_ON = (
    r"(?:steadily|continu\w+|constantly|gradually|linearly|indefinitely|unbounded\w*|without (?:bound|limit)|over time"
    r"|(?:every|each|per)(?= \w))"
)

SLOW = phrases(
    r"slow(?:er|ly|ness|s|ed)?|slow[ -]?downs?",
    r"(?:perf(?:ormance)?|speed|latency|throughput) (?:regress|drop|degrad)\w*",
    r"(?:takes?|took|taking) (?:\S+ ){0,3}(?:longer|as long|more time)|compil(?:e|ation)[ -]times?",
)
GROWS = phrases(
    rf"{_MEMORY}[ -]?leak\w*|leak\w* (?:\S+ ){{0,4}}(?:{_MEMORY}|[kmg]i?b)",
    r"leak(?:s|ing)(?= (?:on|in|when|with|per)\b|\W*$)",
    rf"{_MEMORY}(?: \S+){{0,3}} (?:keeps? (?:on )?{_RISES}|grow\w*|climb\w*|creep\w*|accumulat\w*)",
    rf"{_MEMORY}(?: \S+){{0,3}} {_RISES}(?: \S+){{0,5}} {_ON_AND_ON}",
    rf"{_ON_AND_ON} (?:{_RISES} (?:\S+ )?{_MEMORY}|{_MEMORY} {_RISES})|(?:growing|increasing) (?:\S+ )?{_MEMORY}",
    rf"(?:{_RISES} (?:\S+ )?{_MEMORY}|{_MEMORY}(?: \S+)? {_RISES})(?: \S+){{0,4}} (?:repe[at]\w+|loops?|iterations)",
    rf"{_MEMORY}(?: \S+){{0,2}} {NOT} (?:\S+ )?(?:freed|released|reclaimed)",
)
MORE_MEMORY = phrases(
    rf"(?:more|higher|increased|as much|twice the|double the|\S+x the) (?:\S+ ){{0,2}}{_MEMORY}",
    rf"{_MEMORY}(?: \S+){{0,2}} (?:regress\w+|doubl\w+|tripl\w+|increased?|higher)|peak {_MEMORY}",
)
FIRST_COMPILE = phrases(
    r"compil(?:e|ation)[ -](?:times?|latency)|(?:longer|slow(?:er)?|time) to (?:compile|trace|export)|cold[ -]start",
    r"(?:compilation|compiling|tracing)(?: \S+){0,6} (?:takes?|took|slow\w*)|slow\w* compilation|first (?:call|run)",
)
THREADS = phrases(r"(?:multi-?)?thread\w*|cores?|parallel\w*|openmp|omp")
