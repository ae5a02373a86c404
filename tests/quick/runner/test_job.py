"""The way from a runner's faults to the verdict. The sandbox and the torch are stand-ins, and all between is real."""

import errno
import os
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot.judging.judge import judge
from reprobot.rendering.comment import render
from reprobot_core import formats
from reprobot_core.errors import Fault
from reprobot_core.plan import Cell, Plan, Target
from reprobot_core.report import Report, Script
from reprobot_core.results import Build, Results
from reprobot_core.settings import RunnerSettings, Source
from reprobot_core.symptom import Symptom
from reprobot_runner import __main__, job
from reprobot_runner.environments.provide import provide
from reprobot_runner.execution import machine, worker
from reprobot_runner.sandboxes import choose, gpus
from reprobot_runner.sandboxes.interface import Environment, Execution
from tests.support.runs import FAILING, MESSAGE
from tests.support.wheel_index import make_venv, serving, torch_wheel

CLEAN = Execution("exited", 0, "", 0.1, "", ({"reached": 1}, {"reached": 2}, {"unraised": 0}))
BAD = replace(CLEAN, events=(*CLEAN.events, {"raised": {"names": ["RuntimeError"], "message": MESSAGE, "lines": [2]}}))
LATE = Execution("timeout", -9, "", 120.0, "", CLEAN.events[:2])
HANGING = replace(FAILING, symptom=Symptom("hang"))


class Host:
    """Stands in for a backend. `answer(version, task)` plays each run."""

    name = "bubblewrap"

    def __init__(self):
        self.proof, self.answer, self.runs = CLEAN, lambda version, task: BAD, Counter()

    def caveats(self):
        return ()

    def toolchain(self):
        return ""

    def open(self, spec):
        host, version = self, spec.environment.build.version

        class Sandbox:
            def run(self, task):
                if task.entry == "smoke_test":
                    return host.proof
                host.runs[version] += 1
                return host.answer(version, task)

        return nullcontext(Sandbox())


def pretend(target, *_):
    return nullcontext(Environment(Build(target.name, target.name, "3.11", "PyPI"), target.name, Path("python"), ()))


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    host = Host()
    monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(machine, "choose", lambda *_: host)
    monkeypatch.setattr(worker, "provide", pretend)
    monkeypatch.setattr(gpus, "_present", lambda: ())
    return host


def planned(script=FAILING, versions=("2.7.0", "2.8.0"), settings=None, **more):
    cells = tuple(Cell(0, version, script.device) for version in versions)
    settings = settings or RunnerSettings(parallel=2)
    return Plan(Report("runnable", (script,)), tuple(map(Target, versions)), cells, settings=settings, **more)


@pytest.fixture
def work(monkeypatch, tmp_path):
    """Runs the job as the action does, and reads its file as the bot does."""

    def run(plan):
        source, out = tmp_path / "plan.json", tmp_path / "out/results.json"
        source.write_bytes(formats.dump(plan))
        monkeypatch.setattr(sys, "argv", ["runner", str(source), "--device", plan.devices[0], "--out", str(out)])
        assert __main__.main() == 0
        assert list(out.parent.iterdir()) == [out]
        results = formats.load(Results, out.read_bytes(), "results")
        assert results.complete
        return results, judge(plan, [results])

    return run


@pytest.fixture
def comment_on_error(work):
    def run(plan):
        results, verdict = work(plan)
        assert (verdict.name, {found.outcome for found in verdict.cells}) == ("error", {"error"})
        return render(plan, [results], verdict)

    return run


def raising(error):
    def fail(*_):
        raise error

    return fail


def test_a_sound_runner_gives_a_verdict(work):
    assert work(planned())[1].name == "reproduced"


def test_a_failed_download(comment_on_error, monkeypatch):
    monkeypatch.setattr(worker, "provide", provide)
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with serving() as index:
        index.status = 503
        # So many that their causes alone would fill the comment's room for a reason.
        sources = tuple(Source("index", f"{index.url}/{number}") for number in range(4))
        comment = comment_on_error(planned(versions=("2.8.0",), settings=RunnerSettings(cpu_sources=sources)))
    assert "503" in comment and "Check the index's address" in comment


def test_a_cache_that_is_no_folder(comment_on_error, tmp_path):
    (tmp_path / "cache").touch()
    assert "Set `REPROBOT_CACHE`" in comment_on_error(planned())


def test_a_corrupt_cache_is_mended_or_else_named(work, comment_on_error, monkeypatch, tmp_path):
    monkeypatch.setattr(worker, "provide", provide)
    make_venv(tmp_path / "venv", torch_wheel("2.8.0"))
    plan = replace(planned(versions=("mine",)), targets=(Target("mine", str(tmp_path / "venv")),))
    work(plan)
    for path in (tmp_path / "cache").rglob("*.json"):
        path.write_text("{")
    assert work(plan)[1].name == "reproduced"
    # Damage that keeps a file's size and time is not noticed until the file is read.
    (record,) = (tmp_path / "cache").rglob("reprobot.json")
    before = record.stat()
    record.write_bytes(bytes(before.st_size))
    os.utime(record, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "delete its cache" in comment_on_error(plan)


def test_a_dead_docker_daemon(comment_on_error, monkeypatch):
    monkeypatch.setattr(machine, "choose", choose.choose)
    assert "systemctl start docker" in comment_on_error(planned(settings=RunnerSettings(sandbox="docker")))


def test_a_missing_compiler(comment_on_error, host):
    host.proof = Execution("exited", 1, "", 1.0, "No working C++ compiler", ({"step": "compile"},))
    assert "apt-get install g++" in comment_on_error(planned(replace(FAILING, compiles=True)))


def test_a_busy_gpu_and_an_absent_one(comment_on_error, host, monkeypatch):
    plan = planned(replace(FAILING, devices=("cuda",)))
    with monkeypatch.context() as patch:
        patch.setattr(worker, "provide", raising(AssertionError("nothing is to be downloaded")))
        assert "nvidia-smi" in comment_on_error(plan)
    monkeypatch.setattr(gpus, "_present", lambda: (gpus.Gpu(0, "GPU-0", "0", "a GPU"),))
    host.proof = replace(CLEAN, events=({"free_mb": 100, "total_mb": 8000},))
    assert "a GPU of its own" in comment_on_error(plan)


@pytest.mark.parametrize("place", ["choose", "provide", "run"])
@pytest.mark.parametrize(
    ("error", "remedy"),
    [(KeyError("https://runner:secret@host"), "delete its cache"), (OSError(errno.ENOSPC, "full"), "Free some space")],
)
def test_an_unexpected_exception(comment_on_error, host, monkeypatch, place, error, remedy):
    owner, name = {"choose": (machine, "choose"), "provide": (worker, "provide"), "run": (host, "answer")}[place]
    monkeypatch.setattr(owner, name, raising(error))
    comment = comment_on_error(planned())
    assert remedy in comment and "secret" not in comment


def test_one_workers_exception_spares_the_others(work, host):
    host.answer = lambda version, task: BAD if version == "2.8.0" else 1 / 0
    assert [found.outcome for found in work(planned())[1].cells] == ["error", "reproduced"]


def test_a_sandbox_that_falls_silent_is_no_hang(comment_on_error, host):
    host.answer = lambda version, task: replace(LATE, events=())
    assert "fell silent" in comment_on_error(planned(HANGING))


def test_a_disk_that_is_full_for_a_while_loses_nothing(work, monkeypatch):
    opening, failures = Path.open, iter(range(2))

    def write_half(path, mode="r", *more, **named):
        if mode == "r+b" and next(failures, None) is not None:
            with opening(path, "ab") as file:
                file.write(b'{"cells":[' + bytes(10_000))
            raise OSError(errno.ENOSPC, "No space left on device")
        return opening(path, mode, *more, **named)

    monkeypatch.setattr(Path, "open", write_half)
    assert [found.outcome for found in work(planned())[1].cells] == ["reproduced"] * 2


def test_the_file_of_a_job_that_was_killed_while_it_wrote_is_read_up_to_there(work, tmp_path):
    whole, _ = work(planned())
    cut = formats.load(Results, (tmp_path / "out/results.json").read_bytes()[:-9], "results")
    assert cut == replace(whole, complete=False)


def test_a_timeout_beside_others_is_tried_alone_once(work, host):
    host.answer = lambda version, task: LATE if version == "2.7.0" or host.runs[version] == 1 else BAD
    _, verdict = work(planned(versions=("2.8.0", "2.7.0"), investigations=("repeat",)))
    assert [found.outcome for found in verdict.cells] == ["timeout", "reproduced"]
    assert host.runs["2.7.0"] == 2


def test_a_fault_in_that_second_try_leaves_the_timeout(work, host):
    host.answer = lambda version, task: LATE if host.runs[version] == 1 else raising(Fault("Gone", "Mend it."))()
    assert {found.outcome for found in work(planned())[1].cells} == {"timeout"}


def test_nothing_is_installed_while_a_hang_is_timed(work, host, monkeypatch):
    order = []
    monkeypatch.setattr(worker, "provide", lambda target, *_: order.append("install") or pretend(target))
    host.answer = lambda version, task: time.sleep(0.1) or order.append("run") or LATE
    assert work(planned(HANGING))[1].name == "reproduced"
    assert order == ["install", "run"] * 2


def test_environments_run_side_by_side(work, host):
    both = threading.Barrier(2, timeout=10)
    host.answer = lambda version, task: (both.wait(), BAD)[1]
    assert [found.outcome for found in work(planned())[1].cells] == ["reproduced"] * 2


@pytest.mark.parametrize(("cut", "verdict"), [({}, "not-reproduced"), ({"output_cut": True}, "inconclusive")])
def test_a_warning_that_may_have_been_cut_is_not_gone(work, host, cut, verdict):
    host.answer = lambda version, task: replace(CLEAN, **cut)
    assert work(planned(Script("fold()", Symptom("warning", "UserWarning", MESSAGE))))[1].name == verdict


@pytest.mark.parametrize(("cut", "verdict"), [("output_cut", "not-reproduced"), ("events_cut", "inconclusive")])
def test_an_exception_is_missed_only_where_events_were_cut(work, host, cut, verdict):
    host.answer = lambda version, task: replace(CLEAN, **{cut: True})
    assert work(planned())[1].name == verdict


def test_cells_that_fit_into_the_file_still_count(work, host, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 50_000)
    host.answer = lambda version, task: replace(BAD, output="x" * (50_000 if version == "2.7.0" else 10))
    assert [found.outcome for found in work(planned())[1].cells] == ["error", "reproduced"]


def test_a_run_that_cannot_fit_is_an_error_and_does_not_pass_for_clean(comment_on_error, host, monkeypatch):
    monkeypatch.setattr(formats, "MOST_BYTES", 20_000)
    host.answer = lambda version, task: replace(BAD, output="x" * 20_000) if task.payload["seed"] else CLEAN
    assert "sandbox.output-kb" in comment_on_error(planned(repeat=2))


def side_by_side(*plans):
    shared = machine.Machine(plans[0].settings, several_jobs=True)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda plan: job.run_job(plan, "cpu", lambda _: None, lambda _: None, shared), plans))


@pytest.mark.parametrize(("second", "most"), [(FAILING, 2), (HANGING, 1)])
def test_jobs_share_the_cores_unless_one_is_about_time(host, second, most):
    running, counts = [], []

    def answer(version, task):
        running.append(version)
        time.sleep(0.2)
        counts.append(len(running))
        running.pop()
        return BAD

    host.answer = answer
    side_by_side(planned(versions=("2.7.0",), investigations=()), planned(second, investigations=()))
    assert (len(counts), max(counts)) == (3, most)


def test_a_timeout_beside_another_job_is_tried_again_alone(host):
    host.answer = lambda version, task: LATE if host.runs[version] == 1 else BAD
    plan = planned(versions=("2.7.0",), investigations=())
    assert judge(plan, side_by_side(plan)).name == "reproduced"


@pytest.mark.parametrize(
    ("changes", "runs"),
    [
        ({}, 10),
        ({"compiles": True}, 1),
        ({"compiles": True, "random": True}, 3),
        ({"compiles": True, "source": f"{FAILING.source}\n# threading"}, 3),
    ],
)
def test_a_costly_run_is_repeated_only_if_chance_has_a_part_in_it(work, host, changes, runs):
    work(planned(replace(FAILING, **changes), versions=("2.7.0",), investigations=("repeat",)))
    assert host.runs["2.7.0"] == runs


@pytest.mark.parametrize(("names", "runs"), [(["InductorError", "TorchDynamoException"], 1), (["RuntimeError"], 3)])
def test_a_kernels_error_on_random_values_is_repeated_and_the_compilers_own_is_not(work, host, names, runs):
    raised = {"names": [*names, "RuntimeError"], "message": MESSAGE, "lines": [2], "frames": ["torch/_inductor/x.py:f"]}
    host.answer = lambda version, task: replace(CLEAN, events=(*CLEAN.events, {"raised": raised}))
    work(planned(replace(FAILING, compiles=True, random=True), versions=("2.7.0",), investigations=("repeat",)))
    assert host.runs["2.7.0"] == runs


def test_waiting_for_another_jobs_run_does_not_use_up_the_budget(host):
    plan = planned(versions=("2.7.0",), investigations=("repeat",), budget=1)
    shared = machine.Machine(plan.settings, several_jobs=True)

    def crowd():
        with shared.runs.take(alone=True):
            time.sleep(1.5)

    def answer(version, task):
        if host.runs[version] == 2:
            threading.Thread(target=crowd).start()
            time.sleep(0.1)
        return BAD

    host.answer = answer
    assert job.run_job(plan, "cpu", lambda _: None, lambda _: None, shared).abandoned == ()
    assert host.runs["2.7.0"] == 10
