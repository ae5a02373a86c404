"""Decides which build of a nightly index the name `nightly` stands for."""

import datetime
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.version import Version

from reprobot_core.text import shorten
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers import compatibility, wheels

# Nightly builds can fail for some days in a row. An index that is no longer built for serves its last wheel forever.
_MOST_DAYS_OLD = 14


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def choose(index: str, pythons: Sequence[str], wanted: Sequence[Requirement], cache: Cache) -> Version:
    """Return the newest torch in `index` that `wanted` fits beside. Raises `Unavailable` if it is not recent."""
    name = without_secrets(index)
    # Naming a pre-release is what admits pre-releases.
    newest, python = wheels.find_torch("torch>=0.dev0", pythons, index, cache)
    _check_age(newest, f"the newest build in {name}")
    if not wanted:
        return newest
    # torchvision's nightly pins one exact torch, often that of the day before.
    listed = ", ".join(map(str, wanted))
    bounds = [package + versions for package, versions in compatibility.companion_bounds(newest).items()]
    try:
        pins = wheels.resolve(python, [f"torch>=0.dev0,<={newest.public}", *map(str, wanted)], bounds, index, cache)
    except Unavailable as lack:
        raise Unavailable(f"no build in {name} fits {listed}: {shorten(lack.cause, 240)}", lack.remedy) from None
    fitting = Version(pins["torch"])
    _check_age(fitting, f"the newest build in {name} that fits {listed}")
    return fitting


def _check_age(torch: Version, description: str) -> None:
    try:
        built = datetime.date.fromisoformat(str(torch.dev))
    except ValueError:
        # Only PyTorch's way of numbering, as in 2.9.0.dev20250801, tells the age.
        return
    if (today() - built).days > _MOST_DAYS_OLD:
        raise Unavailable(
            f"{description} is from {built}, too old to be called nightly",
            "Name a nightly index that is still updated, such as one for a newer CUDA.",
        )
