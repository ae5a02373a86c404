"""The words in which people complain of time and memory."""

import re

from reprobot.reading.wording import NOT, phrases

_MEMORY = r"(?:mem(?:ory)?|v?ram|rss)"
_RISES = r"(?:grow|climb|ris|increas|creep|accumulat|balloon|go(?:es|ing) up)\w*"
_ON_AND_ON = (
    r"(?:steadily|continu\w+|constantly|gradually|linearly|indefinitely|unbounded\w*|without (?:bound|limit)|over time"
    r"|(?:every|each|per)(?= \w))"
)
# Not a factor or a time, as in "2.5x" and "from 1.2 to 3.4 s".
VERSION = (
    r"(?<![\w.])v?(1\.(?:1[0-3]|\d)|2\.[1-3]?\d)(\.\d{1,2})?(?:\.x)?"
    r"(?![\d\xd7x%]|(?: to [\d.]{1,9})? ?(?:[x\xd7%]|times|[mnuµ]?s|sec(?:ond)?s?|[kmg]i?b)(?!\w))"
)
BEFORE_A_VERSION = r"(?: \(?(?:in|on|with|under))?(?: (?:py)?torch| version| release)*[ =`]*"
NAMED_VERSION = re.compile(
    rf"(?i)(?:\b(?:since|in|on|with|to|after|and|(?:py)?torch|version){BEFORE_A_VERSION}|^\W*){VERSION}"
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
    rf"{_MEMORY}(?: \S+){{0,3}} (?:{_RISES}(?: \S+){{0,5}} {_ON_AND_ON}|{_ON_AND_ON} {_RISES})",
    rf"{_ON_AND_ON} (?:{_RISES} (?:\S+ )?{_MEMORY}|{_MEMORY} {_RISES})|(?:growing|increasing) (?:\S+ )?{_MEMORY}",
    rf"(?:{_RISES} (?:\S+ )?{_MEMORY}|{_MEMORY}(?: \S+)? {_RISES})(?: \S+){{0,4}} (?:repe[at]\w+|loops?|iterations)",
    rf"{_MEMORY}(?: \S+){{0,2}} {NOT} (?:\S+ )?(?:freed|released|reclaimed)",
)
MORE_MEMORY = phrases(
    rf"(?:more|higher|increased|as much|twice the|double the|\S+x the) (?:\S+ ){{0,2}}{_MEMORY}",
    rf"{_MEMORY}(?: \S+){{0,2}} (?:regress\w+|doubl\w+|tripl\w+|increased?|higher)|peak {_MEMORY}",
)
COLD_START = phrases(
    r"compil(?:e|ation)[ -](?:times?|latency)|(?:longer|slow(?:er)?|time) to (?:compile|trace|export)|cold[ -]start",
    r"(?:compilation|compiling|tracing)(?: \S+){0,6} (?:takes?|took|slow\w*)|slow\w* compilation|first (?:call|run)",
    r"import(?:ing)? (?:of )?`?(?:py)?torch\S*(?: \S+){0,3} (?:takes?|took|slow\w*)|(?:import|start-?up) times?",
    r"slow\w* (?:to )?`?import",
)
# Memory that grows with the size of the input, and not with time.
SCALES = phrases(
    r"quadratic\w*|exponential\w*"
    r"|(?:with|in|as)(?: \S+){0,2} (?:length|size|depth|width|dimensions?|resolution)(?! (?:chang|var))"
)
THREADS = phrases(r"(?:multi-?)?thread\w*|cores?|parallel\w*|openmp|omp")
