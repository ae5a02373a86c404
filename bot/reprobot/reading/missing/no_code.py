"""Decides what to ask for when a report holds no code: the text behind a link or a screenshot, or any script."""

import re

from reprobot.reading.wording import phrases, sentences
from reprobot_core.report import Missing

_URL = re.compile(r"https?://[^\s<>()\[\]\"'`]{4,300}")
_HOLDS_CODE = re.compile(r"(?i)gist\.|colab\.|pastebin|kaggle\.|drive\.google|/files/|\.(?:ipynb|zip|py|tar|gz)\b")
_IS_TORCH = re.compile(r"(?i)github\.com/pytorch/pytorch/(?!files)|pytorch\.org")
_IMAGE = re.compile(r"(?i)!\[[^\]\n]{0,200}\]\(|<img\b")
_POINTS_TO_CODE = phrases(r"repro\w*|code|script|notebook|repo(?:sitory)?|example|gist|colab|attached")


def absent_script(prose: str) -> list[Missing]:
    for sentence in sentences(prose):
        links = [] if _IMAGE.search(sentence) else _URL.findall(sentence)
        for link in links:
            if not _IS_TORCH.search(link) and (_HOLDS_CODE.search(link) or _POINTS_TO_CODE.search(sentence)):
                return [Missing("link", "the script itself, in place of a link")]
    if _IMAGE.search(prose):
        return [Missing("screenshot", "the script as text, in place of a screenshot")]
    return [Missing("script", "a script that shows the problem")]
