"""Bisection, with a stand-in for the runner."""

from dataclasses import replace

import pytest

from reprobot_core.matrix import build_matrix
from reprobot_core.results import CellResult
from reprobot_core.versions import public
from reprobot_runner.investigations import bisect
from tests.support.runs import bad, matrix, ran

RELEASES = tuple(f"2.{minor}.0" for minor in range(1, 9))


class Bench:
    """The symptom comes in with 2.5.0. Each build calls itself `naming`, filled with its release."""

    def __init__(self, naming):
        self.plan, (self.results,) = matrix({RELEASES[0]: ran(), RELEASES[-1]: bad()}, releases=RELEASES)
        self.naming, self.said = naming, []

    def say(self, message):
        assert message not in self.said
        self.said.append(message)

    @property
    def matrix(self):
        versions = {result.cell: public(self.naming.format(result.cell.torch)) for result in self.results.cells}
        return build_matrix(self.plan, self.results.cells, versions)

    def run(self, cells, times=1):
        new = [CellResult(cell, (bad() if cell.torch >= "2.5" else ran(),)) for cell in cells]
        self.results = replace(self.results, cells=(*self.results.cells, *new))


@pytest.mark.parametrize("naming", ["{}+cpu", "{}.post300", "{}a0+git1"])
def test_it_ends_between_neighbours_whatever_the_builds_call_themselves(naming):
    bench = Bench(naming)
    bisect.investigate(bench)
    turn = bench.matrix.change
    assert (turn.before.cell.torch, turn.after.cell.torch) == ("2.4.0", "2.5.0")
    assert len(bench.said) <= 3
