"""A run that never put the bug to the test is not clean, and a limit of ours is not the reported hang or blow-up.

Each report has a control: the same report without the obstacle, which must reproduce.
"""

import pytest

from tests.support.pipeline import NEW, issue, outcomes, triage

CONFIG = """
run:
  investigations: []
sandbox:
  memory-mb: 1500
  disk-mb: 100
  output-kb: 16
"""
ABORTED = "Aborted (core dumped)"
# Stands for an operator that takes the process down.
CRASH = "torch.ones(2).apply_(lambda value: os.abort())"


@pytest.fixture
def answer(tmp_path):
    (tmp_path / "config.yml").write_text(CONFIG)

    def answer(text, *flags):
        """Return the verdict, and the outcome and reason of the one cell."""
        found = triage(text, NEW, flags=["--config", tmp_path / "config.yml", *flags])
        return found["verdict"], outcomes(found).get(NEW), " ".join(cell["reason"] for cell in found["cells"])

    return answer


def crashing(source):
    return issue("The interpreter crashes.", f"import contextlib, os, sys, torch\n{source}", ABORTED)


WRITES = {
    "suppressed": f"with contextlib.suppress(OSError):\n    open('big', 'wb').write(bytes(SIZE))\n    {CRASH}",
    "excepted": f"try:\n    open('big', 'wb').write(bytes(SIZE))\n    {CRASH}\nexcept OSError:\n    pass",
}
EARLY_EXITS = {
    "exit": f"if os.cpu_count() < CORES:\n    sys.exit('needs CORES cores')\n{CRASH}",
    "exit-in-a-helper": f"""
def require(cores):
    if os.cpu_count() < cores:
        sys.exit("needs more cores")
def main():
    require(CORES)
    {CRASH}
main()
""",
    "return": f"""
def main():
    if os.cpu_count() < CORES:
        print("needs more cores")
        return
    {CRASH}
main()
""",
}


@pytest.mark.parametrize("source", EARLY_EXITS.values(), ids=EARLY_EXITS)
def test_a_script_that_leaves_before_the_crash(answer, source):
    verdict, outcome, reason = answer(crashing(source.replace("CORES", "6400")))
    assert (verdict, outcome) == ("inconclusive", "inconclusive")
    assert "never reached line" in reason


def test_a_crash_for_each_line_of_input(answer):
    verdict, outcome, reason = answer(crashing(f"for line in sys.stdin:\n    {CRASH}"))
    assert (verdict, outcome) == ("inconclusive", "inconclusive")
    assert "standard input" in reason


@pytest.mark.parametrize(("name", "why"), [("suppressed", "disk"), ("excepted", "No space left")])
def test_a_caught_write_past_the_disk_cap(answer, name, why):
    verdict, outcome, reason = answer(crashing(WRITES[name].replace("SIZE", "150 * 2**20")))
    assert verdict == "inconclusive"
    assert outcome != "clean"
    assert why in reason


def test_the_crash_shows_where_nothing_is_in_its_way(answer):
    source = "if os.cpu_count() < 1:\n    sys.exit('needs a core')\n" + WRITES["excepted"].replace("SIZE", "9")
    assert answer(crashing(source))[0] == "reproduced"


def test_a_run_that_gets_through_the_accused_code_is_clean(answer):
    source = EARLY_EXITS["exit-in-a-helper"].replace("CORES", "1").replace("os.abort()", "value")
    assert answer(crashing(source))[:2] == ("not-reproduced", "clean")


@pytest.mark.parametrize(("steps", "verdict"), [(4000, "inconclusive"), (4, "reproduced")])
def test_a_bad_value_in_the_middle_of_long_output(answer, steps, verdict):
    source = f"""
        import logging, torch
        print(torch.ones(1))
        for step in range({steps}):
            loss = torch.tensor(1.0 if step != {steps // 2} else -1.0).sqrt()
            logging.getLogger().warning("the loss of this step is %.3f", loss.item())
    """
    assert answer(issue("One loss is NaN.", source, "the loss of this step is nan"))[0] == verdict


WORKAROUND = "As a workaround, I copy it first:\n\n```python\nimport torch\ntorch.ones(2, 3).t().reshape(6)\n```"
VIEW_ERROR = "RuntimeError: view size is not compatible with input tensor's size and stride"


@pytest.mark.parametrize(("made", "verdict"), [("load_grid()", "needs-repro"), ("torch.ones(2, 3)", "reproduced")])
def test_a_workaround_does_not_run_in_place_of_the_repro(answer, made, verdict):
    assert answer(issue("This fails:", f"import torch\n{made}.t().view(6)", VIEW_ERROR, WORKAROUND))[0] == verdict


def hanging(source):
    return issue("The last call hangs for ever.", f"import threading, time, torch\n{source}")


SPIN = "def spin():\n    while torch.ones(1).item():\n        pass\n"
WARM_UP = "for _ in range(10**9):\n    torch.ones(8).sum()\n"
NO_HANGS = {
    "idle-thread": "threading.Thread(target=time.sleep, args=[500]).start()\ntorch.ones(2).sum()",
    "busy-thread": f"{SPIN}threading.Thread(target=spin).start()\ntorch.ones(2).sum()",
    "warm-up": f"{WARM_UP}torch.ones(2).cumsum(0)",
    "warm-up-before-a-marked-line": "time.sleep(500)\ntorch.ones(2).cumsum(0)  # hangs",
}


@pytest.mark.parametrize("source", NO_HANGS.values(), ids=NO_HANGS)
def test_a_time_limit_that_is_not_the_reported_hang(answer, source):
    verdict, outcome, _ = answer(hanging(source), "--timeout", 2)
    assert verdict == "inconclusive"
    assert outcome in ("inconclusive", "timeout")


def test_a_hang_after_the_warm_up(answer):
    source = f"{SPIN}{WARM_UP.replace('10**9', '3')}spin()\nprint(torch.ones(2).sum())"
    assert answer(hanging(source), "--timeout", 2)[0] == "reproduced"


@pytest.mark.parametrize(
    ("size", "expected"),
    [("2**31", ("inconclusive", "out-of-memory")), ("2**50", ("reproduced", "reproduced"))],
    ids=["past-our-cap", "past-any-machine"],
)
def test_running_out_of_memory(answer, size, expected):
    source = f"import time, torch\nheld = torch.ones({size}, dtype=torch.int8)\ntime.sleep(20)"
    assert answer(issue("It runs out of memory.", source))[:2] == expected
