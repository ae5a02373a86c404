"""Reads and writes the files that pass between jobs. Runner jobs can write any of them, so each is checked."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from reprobot.issues.work_items import RetestItem, RunItem, WorkItem, ticket_of
from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.vocabulary import Device

_WORK_ITEM: TypeAdapter[WorkItem] = TypeAdapter(Annotated[WorkItem, Field(discriminator="kind")])


@dataclass(frozen=True)
class PlannedWork:
    item: WorkItem
    plan: Plan | None = None


def write_work(folder: Path, work: PlannedWork) -> None:
    own = folder / "plans" / work.item.ticket
    own.mkdir(parents=True, exist_ok=True)
    (own / "ticket.json").write_bytes(work.item.dump())
    if work.plan:
        (own / "plan.json").write_bytes(formats.dump(work.plan))


def read_work(folder: Path, name: str) -> PlannedWork:
    if not re.fullmatch(r"[0-9]+-[0-9a-f]+", name):
        raise Fault(f"The input `ticket` is `{name}`", "Pass a `ticket` out of the plan stage's outputs.")
    tampered = Fault(f"The files of ticket {name} are not those that the plan job wrote", "Check your runners.")
    dumped = _read(folder, Path("plans", name, "ticket.json"))
    if ticket_of(name.partition("-")[0], dumped) != name:
        raise tampered
    try:
        item = _WORK_ITEM.validate_json(dumped)
    except ValidationError:
        raise Fault(f"Ticket {name} is from another reprobot", "Use the same release in every job.") from None
    if not isinstance(item, RunItem | RetestItem):
        return PlannedWork(item)
    plan = formats.load(Plan, _read(folder, Path("plans", name, "plan.json")), "plan.json")
    if formats.plan_hash(plan) != item.plan:
        raise tampered
    return PlannedWork(item, plan)


def read_results(folder: Path, item: RunItem | RetestItem, device: Device) -> Results | None:
    """Return a device's results, or None if there are none. Raise if they are another plan's or device's."""
    path = Path("results", device, "results.json")
    if not os.path.lexists(folder / path):
        return None
    results = formats.load(Results, _read(folder, path), str(path))
    if (results.plan, results.device) != (item.plan, device):
        raise Fault(f"{path} is for another plan or device", "It was left out.")
    return results


def _read(folder: Path, relative: Path) -> bytes:
    """Return a plain file's bytes, up to one past the cap so that `formats.load` refuses a longer file."""
    with plain_file(folder, relative) as file:
        return file.read(formats.MOST_BYTES + 1)


@contextmanager
def plain_file(folder: Path, relative: Path) -> Iterator[BufferedReader]:
    """Open a file of an artifact, unless it is a link or a device."""
    path = folder.resolve() / relative
    try:
        if os.path.realpath(path) != str(path) or not stat.S_ISREG(path.lstat().st_mode):
            raise Fault(f"{relative} is not a plain file", "Check your runners.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise Fault(f"Cannot read {relative}: {error.strerror}", "If the artifact has expired, run it again.") from None
