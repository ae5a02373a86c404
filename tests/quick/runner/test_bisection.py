"""Bisection, with a stand-in for the runner."""

from dataclasses import replace

import pytest

from reprobot_core.matrix import build_matrix
from reprobot_core.results import CellResult
from reprobot_core.versions import public
from reprobot_runner.investigations import bisect
from tests.support.nightly_index import dated
from tests.support.runs import bad, matrix, other, ran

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


@pytest.mark.parametrize("first_bad", [0, 17, 29, 31, 44, 59])
def test_sixty_nightlies_take_at_most_eight_installs_with_a_broken_one(first_bad):
    names = tuple(dated(60))
    bench, broken = Bench("{}"), names[30]
    bench.plan, (bench.results,) = matrix({"2.5.1": ran(), "2.6.0": bad()}, nightlies=names)

    def run(cells, times=1):
        new = [
            CellResult(one, (other() if one.torch == broken else bad() if one.torch >= names[first_bad] else ran(),))
            for one in cells
            if one.torch in names
        ]
        bench.results = replace(bench.results, cells=(*bench.results.cells, *new))

    bench.run = run
    bisect.investigate(bench)
    before = [name for name in ("2.5.1", *names[:first_bad]) if name != broken][-1]
    assert (bench.matrix.change.before.version, bench.matrix.change.after.version) == (before, names[first_bad])
    assert len(bench.said) <= 8
