from string import ascii_uppercase

from reprobot.issues import letters
from reprobot.judging.behaviours import lettered
from reprobot.judging.verdict import Verdict
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.matrix import Matrix
from reprobot_core.observation import Run
from reprobot_core.plan import Cell


def printing(outputs):
    cells = (
        JudgedCell(Cell(0, torch, "cpu"), torch, "inconclusive", runs=1, first_run=Run(output=output))
        for torch, output in outputs.items()
    )
    matrix = Matrix(tuple(cells))
    return Verdict("inconclusive", matrix=matrix, behaviours=lettered(matrix))


def test_letters_are_used_again_only_after_z_and_never_one_that_is_still_shown():
    choices, given = None, ""
    for number in range(30):
        verdict, choices = letters.assign(printing({"2.8.0": f"{number}", "2.9.1": "steady"}), choices, "code")
        by_version = {one.versions[0]: one.letter for one in verdict.behaviours}
        assert by_version["2.9.1"] == "B"
        given += by_version["2.8.0"]
    assert given == (ascii_uppercase.replace("B", "") * 2)[:30]
    assert sorted(one.letter for one in choices.offered) == list(ascii_uppercase)


def test_a_behaviour_is_remembered_by_its_newest_release_and_not_by_nightly():
    _, choices = letters.assign(printing(dict.fromkeys(("2.8.0", "2.9.1", "nightly"), "1")), None, "code")
    assert [one.target for one in choices.offered] == ["2.9.1"]
