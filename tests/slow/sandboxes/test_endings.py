"""A real job, ended while its workers run a script, download, and wait for another job's lock."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from packaging.version import Version

from reprobot.judging.judge import judge
from reprobot_core import formats
from reprobot_core.plan import Cell, Plan, Target
from reprobot_core.report import Report, Script
from reprobot_core.results import Results
from reprobot_core.settings import RunnerSettings, Source
from reprobot_core.symptom import Symptom
from reprobot_runner.environments.sources import Recipe
from tests.support.sandboxes import eventually, processes_with

START = """
import signal, sys
from reprobot_runner.__main__ import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())
"""


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def silent_index():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener, Source("index", f"http://127.0.0.1:{listener.getsockname()[1]}")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=["interrupt", "terminate"])
def test_a_job_ends_promptly_and_leaves_only_its_finished_cells(environment, cache, silent_index, tmp_path, ending):
    (listener, source), marker = silent_index, f"90.{secrets.randbelow(10**9)}"
    scripts = (
        Script("1 / 0", Symptom("exception", "ZeroDivisionError", "division by zero")),
        Script(f"import os\nos.system('exec sleep {marker}')"),
    )
    targets = (Target("here", str(environment.python)), Target("2.1.0"), Target("2.2.0"))
    cells = (*(Cell(0, target.name, "cpu") for target in targets), Cell(1, "here", "cpu"))
    settings = RunnerSettings("bubblewrap", cpu_sources=(source,), parallel=3, fork=False)
    plan = Plan(Report("runnable", scripts), targets, cells, settings=settings)
    (tmp_path / "plan").write_bytes(formats.dump(plan))
    (tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", START, tmp_path / "plan", "--device", "cpu", "--out", tmp_path / "out/results"]
    with cache._gate(Recipe(Version("2.2.0"), "cpu", source).key):
        job = subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}, stderr=subprocess.PIPE)
        try:
            with listener.accept()[0]:
                assert eventually(lambda: processes_with(f"sleep {marker}"), 120)
                descendants = psutil.Process(job.pid).children(recursive=True)
                job.send_signal(ending)
                log = job.communicate(timeout=5)[1]
        finally:
            job.kill()
    assert (job.returncode, b"Traceback" in log) == (128 + ending, False)
    assert all(map(is_gone, descendants)) and not list((tmp_path / "tmp").glob("reprobot-*"))
    assert os.listdir(tmp_path / "out") == ["results"]
    results = formats.load(Results, (tmp_path / "out/results").read_bytes(), "results")
    assert ([result.cell for result in results.cells], results.complete) == ([cells[0]], False)
    assert sorted(found.outcome for found in judge(plan, [results]).cells) == ["error"] * 3 + ["reproduced"]
