"""Scripts that start several processes, on real torch with gloo."""

import secrets
import socket
from dataclasses import replace

import pytest

from reprobot_core.plan import Cell
from reprobot_core.settings import Limits
from tests.support.environments import CONDA_FORGE
from tests.support.pipeline import NEW, issue, outcomes, runner, script, triage
from tests.support.sandboxes import processes_with

CELL = Cell(0, NEW, "cpu")
JOIN = "import torch, torch.distributed as dist\ndist.init_process_group('gloo')\nrank = dist.get_rank()\n"
STARTED = """
import random, warnings
import torch, torch.distributed as dist, torch.multiprocessing as mp

def work(rank):
    dist.init_process_group("gloo", init_method="tcp://trainer-7:29611", rank=rank, world_size=2)
    total = torch.ones(2)
    dist.all_reduce(total)
    print(total.tolist(), torch.compile(lambda x: x + 1)(total).tolist() if {compiles} else "", random.random())
    {then}
    dist.barrier()
    dist.destroy_process_group()

if __name__ == "__main__":
    mp.start_processes(work, nprocs=2, start_method="{method}")
"""


@pytest.fixture(scope="module")
def cells():
    settings = replace(CONDA_FORGE, limits=Limits(memory_mb=1536, ranks=3))
    with runner([script("")], [NEW], settings=settings) as opened:
        yield opened


def started(method, then="pass", compiles=False):
    return script(STARTED.format(method=method, then=then, compiles=compiles), ranks=2, compiles=compiles)


def torchrun(source, ranks=2):
    return script(JOIN + source, torchrun=True, ranks=ranks)


def test_a_ranks_own_error_ends_the_run_and_not_the_launchers_or_its_peers(cells):
    run = cells.attempt(CELL, started("spawn", "assert torch.equal(total, total + rank), 'the sums differ'"))
    (error,) = run.raised
    assert (error.names[0], error.message, error.lines, error.own) == ("AssertionError", "the sums differ", (9,), True)
    assert error.process == run.process == "rank 1"
    assert {(found.process, found.agree) for found in run.comparisons} == {("rank 0", True), ("rank 1", False)}


def test_seeds_and_settings_reach_spawned_ranks(cells):
    run = cells.attempt(replace(CELL, compile="off"), started("spawn", "warnings.warn('late')", compiles=True))
    forked = cells.attempt(CELL, started("fork"))
    assert (run.finished, run.complete, run.conditions.backends) == (True, True, ()), run.output
    assert [(warned.message, warned.process) for warned in run.warnings if warned.line == 9] == [("late", "rank 0")]
    lines, again = ([line for line in one.output.splitlines() if line.startswith("[rank")] for one in (run, forked))
    assert [line.rpartition(" ")[0] for line in lines] == [f"[rank{n}]: [2.0, 2.0] [3.0, 3.0]" for n in (0, 1)]
    draws = [line.split()[-1] for line in lines]
    assert draws == [line.split()[-1] for line in again]
    assert draws[0] != draws[1]


def test_the_lines_of_two_ranks_do_not_mix(cells):
    source = "print('a\\nb', end='')\ndist.barrier()\nprint('c')\ndist.barrier()\nprint(end='d' * rank)\n"
    output = cells.attempt(CELL, torchrun(source)).output
    assert "[rank0]: a\n[rank0]: bc\n[rank1]: a\n[rank1]: bc\n[rank1]: d\n" in output, output


def test_a_ranks_crash_is_the_runs(cells):
    run = cells.attempt(CELL, started("fork", "rank and __import__('os').abort()"))
    assert (run.end, run.signal, run.process, run.raised) == ("signalled", "SIGABRT", "rank 1", ())
    run = cells.attempt(CELL, torchrun("if rank == 2:\n    __import__('os').abort()\ndist.barrier()\n", ranks=3))
    assert (run.end, run.signal, run.process, run.stopped_at) == ("signalled", "SIGABRT", "rank 2", 5)


def test_a_hang_names_the_rank_and_its_line(cells):
    source = "import os, time\nif int(os.environ['RANK']):\n    time.sleep(600)\n"
    run = cells.attempt(CELL, script(source, torchrun=True, ranks=2), timeout=10)
    assert (run.end, run.process, run.stopped_at, run.interference) == ("timeout", "rank 1", 3, ())


def test_a_rank_whose_peers_nobody_starts_is_no_hang(cells):
    source = "import torch\ntorch.distributed.init_process_group('gloo', 'tcp://a:29612', rank=0, world_size=2)"
    assert "waits for other ranks" in cells.attempt(CELL, script(source)).inapplicable


def test_a_dataloader_workers_error_names_the_worker(cells):
    source = """
        import os, torch
        class Rows(torch.utils.data.Dataset):
            def __len__(self): return 2
            def __getitem__(self, index): return index and {}
        list(torch.utils.data.DataLoader(Rows(), num_workers=2))
    """
    assert cells.attempt(CELL, script(source.format("int('x')"))).uncaught.process == "DataLoader worker 1"


def test_a_script_for_nccl_is_ported_to_gloo(cells):
    source = """
        import os, torch, torch.distributed as dist
        local = int(os.environ["LOCAL_RANK"])
        torch.cuda.set_device(local)
        dist.init_process_group("nccl", device_id=torch.device(f"cuda:{local}"))
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).to(local), device_ids=[local])
        model(torch.full((1,), 2.0 * local, device=local)).backward()
        print(dist.get_backend(), model.module.weight.grad.item(), torch.cuda.device_count())
        dist.destroy_process_group()
    """
    run = cells.attempt(replace(CELL, ported=True), script(source, torchrun=True, ranks=2, devices=("cuda",), gpus=2))
    assert "[rank0]: gloo 1.0 2\n[rank1]: gloo 1.0 2\n" in run.output, run.output


def test_ranks_past_the_limit_are_refused_whatever_was_read(cells):
    source = "import torch, time\ntorch.multiprocessing.start_processes(time.sleep, nprocs=4, start_method='fork')"
    assert "`sandbox.ranks`" in cells.attempt(CELL, script(source)).inapplicable
    assert "`sandbox.ranks`" in cells.attempt(CELL, torchrun("", ranks=4)).inapplicable


def test_the_memory_limit_holds_for_all_ranks_together(cells):
    hog = "held = torch.ones(600 << 20, dtype=torch.int8)\ndist.barrier()\nimport time\ntime.sleep({})\n"
    assert cells.attempt(CELL, torchrun(hog.format(0), ranks=1)).finished
    assert cells.attempt(CELL, torchrun(hog.format(60), ranks=3)).end == "out-of-memory"


def test_ranks_have_no_privilege_reach_no_listener_of_the_hosts_and_leave_no_process(cells):
    marker = f"600.{secrets.randbelow(10**9)}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"""
import os, socket, subprocess
subprocess.Popen(["sleep", "{marker}"], start_new_session=True)
status = open("/proc/self/status").read()
print(socket.socket().connect_ex({listener.getsockname()}) != 0, os.getuid() != 0, "Seccomp:\\t2" in status)
dist.barrier()
dist.destroy_process_group()
"""
        run = cells.attempt(CELL, torchrun(source))
    assert "[rank0]: True True True\n[rank1]: True True True\n" in run.output
    assert not processes_with(f"sleep {marker}")


def test_a_report_that_quotes_torchruns_output_is_reproduced_in_its_rank():
    source = JOIN + "dist.barrier()\nif rank:\n    torch.ones(4).view(3)\ndist.barrier()"
    output = """[rank1]: RuntimeError: shape '[3]' is invalid for input of size 4
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
repro.py FAILED"""
    answer = triage(issue("Run `torchrun --nproc-per-node 2 repro.py`.", source, output), NEW, flags=("--repeat", 2))
    assert outcomes(answer) == {NEW: "reproduced"}
    assert "it shows in rank 1." in answer["comment"]
    assert "torchrun --nproc-per-node=2 repro.py" in answer["comment"]
