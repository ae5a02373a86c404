"""Lines that show what kind of text they stand in."""

import re

TRACEBACK = re.compile(
    r"[^\n]{0,80}?Traceback \(most recent call last\)|\s*+File \"[^\"\n]{1,300}\", line \d|-{60,}+\s*+$"
)
# The class, with its module if it is given, and the start of the message.
EXCEPTION = re.compile(
    r"((?:[A-Za-z_]\w{0,40}\.){0,8}"
    r"(?:(?:[A-Z_]\w{0,60})?(?:Error|Exception)|KeyboardInterrupt|StopIteration|Unsupported|BackendCompilerFailed)"
    r"|torch\.(?:\w{1,40}\.){1,8}[A-Z]\w{2,60}(?=: ))(?:: ?(.*)|\s*+$)"
)
WARNING = re.compile(r"(?<![\w.])(?:\w{1,30}\.){0,6}((?:[A-Z]\w{0,40})?Warning): ?(.*)")
LOG = re.compile(
    r"(?:\[rank\d+\]: ?)?(?:\[?[VIWE]\d{3,4} \d\d:\d\d:\d\d|\[\d{4}-\d\d-\d\d [\d:,.]+\] |(?:DEBUG|INFO|WARNING)[: ])"
)
DEATH = re.compile(
    r"(?i)[^\n=#]{0,120}?(?:segmentation fault|\(core dumped\)|floating point exception|bus error|illegal instruction"
    r"|fatal python error|terminate called|double free|free\(\): invalid|malloc\(\): |corrupted size|AddressSanitizer"
    r"|signal:? (?:\d+: ?)?SIG(?:SEGV|ABRT|FPE|BUS|ILL)|\d +(?:abort|killed) +python)"
    r"|(?:Aborted|Killed)(?:$|: \d| +python)"
    r"|Abort trap"
)
PROMPT = re.compile(r"[ \t]*+(?:>>>(?: |$|(?=[a-z]))|In ?\[[\d *]{0,6}\]: ?|\(Pdb\+*\) |ipdb> )")
ENVIRONMENT = re.compile(
    r"(?im)^[ \t>*-]*+(?:Collecting environment information|PyTorch version: .*\n\s*+Is |Is debug build:"
    r"|Versions of relevant libraries|\[(?:pip3?|conda)\] )"
)
OUTPUT_LABEL = re.compile(
    r"(?i)[\s#*=-]*+(?:(?:the|my|actual|expected|observed|program|console|sample|full) ){0,2}"
    r"(?:outputs?|results?|stdout|stderr|prints|gives|errors?(?: logs?| message)?|expected|actual)[\s:*=-]*+"
)


def starts_failure(line: str) -> bool:
    text = line.strip()
    return bool(TRACEBACK.match(line) or EXCEPTION.match(text) or DEATH.match(text))
