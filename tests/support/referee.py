"""The numerics referee on real torch in a real sandbox."""

import sys
import textwrap
from contextlib import contextmanager
from dataclasses import replace

from reprobot_core.plan import Cell, Target
from reprobot_core.report import Script
from reprobot_core.settings import RunnerSettings
from reprobot_runner.investigations.numerics import measurements, task
from tests.support.pipeline import runner
from tests.support.sandboxes import COMPILER

# On the first line, so that the others keep the numbers that they have in a test's source.
IMPORTS = "import math, numpy as np, torch; from torch import nn; import torch.nn.functional as F"
DTYPES = ("float32", "float16", "bfloat16")
UNIT = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}


@contextmanager
def referee(version="", device="cpu", compiles=False):
    """Yields a function from source to measurements. With no version, it uses the running interpreter's torch."""
    target = Target(version) if version else Target("here", sys.executable)
    settings = {} if version else {"settings": RunnerSettings()}
    with runner([Script(compiles=compiles)], [target], device, **settings) as opened:

        def measure(source, seed=0, tf32="as-written", **facts):
            source = f"{IMPORTS}\n{textwrap.dedent(source).strip()}\n"
            script = Script(source, compiles="torch.compile" in source, **facts)
            cell = Cell(0, target.name, device, tf32=tf32)
            # Many of torch's functions import the compiler, which would take most of each test's time.
            return measurements(opened.execute(cell, replace(task(opened.plan, script, cell, seed), preload=COMPILER)))

        yield measure
