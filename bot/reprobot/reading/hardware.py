"""Finds the devices and platforms that a report needs and no runner has."""

import re

from reprobot.reading.syntax.code import Code
from reprobot.reading.wording import affirmed, clauses, says_it_works
from reprobot_core.report import Need

_DEVICES = {"mps": "MPS", "xpu": "XPU", "xla": "TPU", "hpu": "HPU", "npu": "NPU", "mtia": "MTIA", "vulkan": "Vulkan"}
_DEVICE_PACKAGES = {"torch_xla": "TPU", "torch_npu": "NPU", "habana_frameworks": "HPU", "torch_directml": "DirectML"}
_DEVICE_WORDS = {"MPS": "mps", "XPU": "xpu", "ROCm": r"rocm|hip|amd gpus?|mi[23]\d0x?", "TPU": "tpu"}
_PLATFORM_WORDS = {
    "Windows": r"(?<!sliding )(?<!pooling )(?-i:Windows)|(?:on|under) windows|win1[01]",
    "macOS": r"mac ?os|(?-i:[Mm]acs?)|os ?x|apple silicon|macbook",
    "ARM": r"aarch64|arm64|graviton\d?|raspberry pi|jetson",
    "Android": "android",
    "iOS": "ios",
}
_EVERYWHERE = re.compile(r"(?i)\b(?:also|too|both|as well|and)\b")


def needs_of(code: Code, title: str, prose: str) -> tuple[Need, ...]:
    """Return what the report needs that no runner has."""
    found = [Need("device", name) for name in _devices_in(code)]
    if not found:
        found += [Need("device", name) for name in _exclusive(_DEVICE_WORDS, title, prose)]
    found += [Need("platform", name) for name in _exclusive(_PLATFORM_WORDS, title, prose) if not found]
    return tuple(dict.fromkeys(found))


def _devices_in(code: Code) -> list[str]:
    named = {text.partition(":")[0] for text in code.strings}
    named |= {name.rpartition(".")[2] for name, _ in code.calls if name.endswith((".xpu", ".npu"))}
    # A script that picks whatever device it finds runs anywhere; then only the report's words can tell.
    falls_back = "cuda.is_available" in code.mentions
    devices = [
        name for key, name in _DEVICES.items() if key in named and not (falls_back and f"{key}.is_av" in code.mentions)
    ]
    return devices + [name for key, name in _DEVICE_PACKAGES.items() if any(m.startswith(key) for m in code.modules)]


def _exclusive(names: dict[str, str], title: str, prose: str) -> list[str]:
    """Return those of `names` that the title names, or that the prose calls the only place where the bug shows."""
    found = []
    for name, words in names.items():
        word = re.compile(rf"(?i)(?<![\w.])(?:{words})(?!\w)")
        if not word.search(title) and not word.search(prose):
            continue
        said = clauses(prose)
        about = [clause for clause in said if word.search(clause) and not says_it_works(clause)]
        linux = [clause for clause in [title, *said] if re.search(r"(?i)\b(?:linux|ubuntu|nvidia|x86)", clause)]
        is_general = any(_EVERYWHERE.search(clause) and not says_it_works(clause) for clause in linux)
        is_alone = any(re.search(r"(?i)\b(?:only|specific)\b", clause) and "tested" not in clause for clause in about)
        is_in_title = any(affirmed(word, one) and not says_it_works(one) for one in clauses(title))
        if (is_in_title or is_alone or (about and any(map(says_it_works, linux)))) and not is_general:
            found.append(name)
    return found
