"""What one run asks for, on top of the config: the command line's flags, or the options of a `/rerun`."""

from dataclasses import dataclass

from reprobot.planning.patches import Diff
from reprobot_core.symptom import StatedSymptom
from reprobot_core.vocabulary import Compile, Device, Investigation, Tf32


@dataclass(frozen=True)
class Options:
    # Versions ("2.9", "2.9.1", "latest", "nightly"). Given these or `pythons`, no other environment is added.
    torch: tuple[str, ...] = ()
    pythons: tuple[str, ...] = ()
    # Versions of the library under test ("1.3", "latest", "main", a checkout's name). Given these, none is picked.
    library: tuple[str, ...] = ()
    # Versions of it that must run too, whichever others do.
    library_controls: tuple[str, ...] = ()
    # Empty means every device that has a runner.
    devices: tuple[Device, ...] = ()
    # Settings to run beside as-written, in place of the default ones.
    tf32: tuple[Tf32, ...] = ()
    compile: tuple[Compile, ...] = ()
    # A Python minor version for every provisioned torch, such as "3.12".
    python_version: str = ""
    # Environment variables for every script, on top of those that the report sets.
    variables: tuple[tuple[str, str], ...] = ()
    symptom: StatedSymptom | None = None
    repeat: int | None = None
    timeout: int | None = None
    requested: tuple[Investigation, ...] = ()
    # Two versions to bisect between.
    bisect_range: tuple[str, str] | None = None
    # False runs the matrix alone.
    investigate: bool = True
    # A proposed fix to test.
    diff: Diff | None = None
    request: str = ""
