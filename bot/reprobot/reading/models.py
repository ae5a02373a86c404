"""Finds the models that a script loads from the Hugging Face Hub, among those that the config allows."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from reprobot_core.report import HubModel, Missing

_REPOSITORY = re.compile(r"(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def allowed_models(missing: Iterable[Missing], allowlist: tuple[str, ...]) -> tuple[HubModel, ...]:
    """Return the downloads among `missing` that the runner may fetch beforehand."""
    names = (gap.what for gap in missing if gap.kind == "download")
    return tuple(HubModel(name, repository) for name in names if (repository := _repository(name, allowlist)))


def _repository(name: str, allowlist: tuple[str, ...]) -> str:
    if not _REPOSITORY.fullmatch(name) or ".." in name or "--" in name:
        return ""
    if any(fnmatchcase(name.lower(), allowed.lower()) for allowed in allowlist):
        return name
    # The Hub's oldest models, such as `gpt2`, also go by their names without an owner.
    return next((allowed for allowed in allowlist if allowed.partition("/")[2].lower() == name.lower()), "")
