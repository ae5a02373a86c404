import pytest

from tests.support.environments import pytorch_test_tree
from tests.support.pipeline import MIDDLE, triage

SUITE = """
import unittest
import torch

class Sums(unittest.TestCase):
    def test_right(self):
        self.assertEqual(torch.ones(2).sum().item(), 2)

    def test_wrong(self):
        self.assertEqual(torch.ones(2).sum().item(), 3)

    def test_the_tree_is_read_only(self):
        self.assertRaises(OSError, open, __file__, "a")

if __name__ == "__main__":
    unittest.main()
"""


def run_command(command, tree, tmp_path):
    config = tmp_path / "config.yml"
    config.write_text(f"test-tree:\n  path: {tree}\nrun:\n  investigations: []\n")
    return triage(f"# A test fails\n\nThis test fails:\n\n```\n{command}\n```\n", MIDDLE, flags=["--config", config])


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("pytest test/test_sums.py -k wrong", "reproduced"),
        ("pytest test/test_sums.py -k 'right or read_only'", "not-reproduced"),
        ("pytest test/test_sums.py -k absent", "inconclusive"),
        ("python test/test_sums.py Sums.test_wrong", "reproduced"),
        ("python test/test_sums.py Sums.test_right", "not-reproduced"),
        ("python test/test_sums.py Sums.test_absent", "inconclusive"),
    ],
)
def test_a_small_tree(tmp_path, command, verdict):
    (tmp_path / "tree/test").mkdir(parents=True)
    (tmp_path / "tree/test/test_sums.py").write_text(SUITE)
    assert run_command(command, tmp_path / "tree", tmp_path)["verdict"] == verdict


def test_a_case_of_pytorchs_own(tmp_path):
    with pytorch_test_tree() as tree:
        answer = run_command("pytest test/test_ops.py -k test_noncontiguous_samples_addmv_cpu_float32", tree, tmp_path)
    assert [(cell["outcome"], cell["reason"]) for cell in answer["cells"]] == [("clean", "1 passed")], answer["comment"]


def test_with_no_tree_the_comment_says_how_to_set_one_up():
    answer = triage("# A test fails\n\nThis test fails:\n\n```\npytest test/test_sums.py -k wrong\n```\n", MIDDLE)
    assert answer["verdict"] == "unsupported"
    assert "`test-tree`" in answer["comment"]
