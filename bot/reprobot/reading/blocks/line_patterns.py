"""Lines that show what kind of text they stand in."""

import re

from reprobot_core.output import CRASH, EXCEPTION, TRACEBACK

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
    return bool(TRACEBACK.match(line) or EXCEPTION.match(text) or CRASH.match(text))
