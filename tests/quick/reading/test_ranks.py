"""How a distributed script is started, and what its launcher's output means."""

import pytest

from reprobot.judging.judge import judge
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.rendering.comment import render
from reprobot_core.report import Need, Script
from reprobot_core.results import Problem
from tests.support.reading import fenced, report_of, script_of, symptom_of, traceback
from tests.support.runs import cell, error, matrix, ran

IMPORTS = "import os\nimport torch\nimport torch.distributed as dist\nimport torch.multiprocessing as mp\n"
JOINS = IMPORTS + "dist.init_process_group('gloo')\ndist.barrier()\n"
SPAWNS = (
    IMPORTS
    + """
def work(rank, size):
    dist.init_process_group({backend!r}, rank=rank, world_size=size)
    {step}

if __name__ == "__main__":
    count = {count}
    mp.spawn(work, args=(count,), nprocs=count)
"""
)


def spawns(count="2", backend="gloo", step="dist.barrier()"):
    return fenced(SPAWNS.format(count=count, backend=backend, step=step), "python")


@pytest.mark.parametrize(
    ("parts", "torchrun", "ranks"),
    [
        ([spawns("3")], False, 3),
        ([spawns("int(os.cpu_count())")], False, 2),
        ([fenced(JOINS), "Start it with `torchrun --nproc-per-node 3 a.py`."], True, 3),
        ([fenced(JOINS), "Start it with `torchrun --nproc_per_node=gpu a.py`."], True, 2),
        ([fenced("# torchrun --standalone --nproc_per_node=4 a.py\n" + JOINS)], True, 4),
        ([fenced(JOINS)], True, 2),
        ([fenced("from multiprocessing import Process\n" + JOINS)], True, 2),
        ([fenced(JOINS.replace("'gloo'", "'gloo', rank=0, world_size=1"))], False, 1),
        ([fenced(JOINS.replace("dist.init", "os.environ['RANK'] = '0'\ndist.init"))], False, 1),
        ([fenced(JOINS.replace("'gloo'", "'fake', rank=0, world_size=64"))], False, 1),
    ],
)
def test_the_launcher_and_the_number_of_ranks(parts, torchrun, ranks):
    script = script_of(*parts)
    assert (script.torchrun, script.ranks, script.device) == (torchrun, ranks, "cpu")


@pytest.mark.parametrize(
    ("step", "portable"), [("dist.all_reduce(torch.ones(1).to(rank))", True), ("torch.cuda.Stream().query()", False)]
)
def test_nccl_needs_a_gpu_for_each_rank_and_is_ported_where_that_is_mechanical(step, portable):
    script = script_of(spawns("torch.cuda.device_count()", "nccl", step))
    assert (script.devices, script.gpus, script.portable) == (("cuda",), 2, portable)


def test_more_ranks_than_the_config_allows_are_unsupported():
    planned = plan(report_of(spawns("8")), Defaults(), Options(torch=("2.8.0",)), ())
    verdict = judge(planned, [])
    assert (verdict.name, verdict.needs) == ("unsupported", (Need("ranks", "8"),))
    assert "`sandbox.ranks`" in render(planned, [], verdict)


@pytest.mark.parametrize("on_gloo", [ran(), ran("", error(message="ProcessGroupGloo does not support reduce_scatter"))])
def test_too_few_gpus_are_unsupported_unless_gloo_shows_the_symptom(on_gloo):
    script = Script("", symptom_of(spawns(), title="It raises an exception"), devices=("cuda",), ranks=2, gpus=2)
    runs = {cell("2.8.0", "cuda"): Problem("skipped", "It needs 2 GPUs. This runner has 1.")}
    verdict = judge(*matrix({**runs, cell("2.8.0", ported=True): on_gloo}, script))
    assert (verdict.name, verdict.needs) == ("unsupported", (Need("several-gpus"),))
    assert judge(*matrix({**runs, cell("2.8.0", ported=True): ran("", error())}, script)).name == "reproduced"


def test_the_ranks_error_is_read_out_of_the_launchers():
    wrapper = traceback("torch.multiprocessing.spawn.ProcessRaisedException: ", "mp.spawn(work)")
    own = traceback("ValueError: the group has no such rank", "dist.barrier()")
    output = f"{wrapper}\n\n-- Process 1 terminated with the following error:\n{own}"
    symptom = symptom_of(spawns(), fenced(output))
    assert (symptom.name, symptom.message, symptom.line) == ("ValueError", "the group has no such rank", 8)


@pytest.mark.parametrize(
    "ending",
    [
        "torch.multiprocessing.spawn.ProcessExitedException: process 0 terminated with signal SIGSEGV",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\na.py FAILED\nRoot Cause (first):\n[0]:\n"
        "  exitcode  : -11 (pid: 7)\n  traceback : Signal 11 (SIGSEGV) received by PID 7",
    ],
)
def test_a_ranks_crash_is_read_out_of_the_launchers_error(ending):
    script = script_of(spawns(), fenced(traceback(ending, "mp.spawn(work)")), title="barrier misbehaves")
    assert [(claim.kind, claim.name) for claim in script.claims] == [("signal", "SIGSEGV")]


def test_a_second_gpu_is_needed_and_never_ported():
    script = script_of(fenced("import torch\nprint(torch.ones(1).to('cuda:1'))"))
    assert (script.ranks, script.gpus, script.portable) == (1, 2, False)
