import subprocess
import sys
from pathlib import Path

import pytest
import uv

from reprobot_core.plan import Target
from reprobot_core.settings import Limits, RunnerSettings
from reprobot_core.settings import TestTree as Tree
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.provide import provide
from reprobot_runner.sandboxes.choose import choose
from reprobot_runner.sandboxes.interface import Spec
from tests.support.environments import pytorch_test_tree, real_torch
from tests.support.sandboxes import FRESH, snippet, succeeded


def output_of(source, environment):
    backend = choose(RunnerSettings(sandbox="bubblewrap"), "cpu", Cache(), print)
    with backend.open(Spec(environment, "cpu", Limits())) as sandbox:
        return succeeded(sandbox.run(snippet(source, FRESH, timeout=120))).output.strip()


@pytest.mark.parametrize("version", ["2.4.1", "2.6.0", "2.13.0"])
def test_a_release_has_headers_and_bytecode(version):
    with real_torch(version) as environment:
        assert environment.build.version.startswith(version) and environment.build.source.startswith("conda-forge")
        prefix = Path(dict(environment.variables)["CONDA_PREFIX"])
        for pattern in ("include/python3*/Python.h", "lib/python3*/site-packages/sympy/core/__pycache__/*.pyc"):
            assert list(prefix.glob(pattern))


@pytest.mark.parametrize(("asked", "given"), [("3.12", "3.12."), ("3.14", "3.11.")])
def test_conda_forge_gives_the_python_that_is_asked_for_or_else_the_usual_one(asked, given):
    with real_torch("2.6.0", python=asked) as environment:
        assert environment.build.python.startswith(given)


def test_a_cached_environment_opens_without_an_installer():
    source = """
import sys
from tests.support.environments import real_torch
with real_torch("2.13.0"):
    print({"rattler", "uv"} & set(sys.modules))
"""
    with real_torch("2.13.0"):
        root = Path(__file__).parents[3]
        assert subprocess.check_output([sys.executable, "-c", source], cwd=root, text=True) == "set()\n"


def test_torchvision_runs_beside_the_same_torch():
    source = """
        import torch, torchvision
        boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2], [5, 5, 6, 6]])
        print(torchvision.ops.nms(boxes, torch.tensor([0.1, 0.9, 0.5]), 0.5).tolist())
    """
    with real_torch("2.13.0") as bare, real_torch("2.13.0", ("torchvision",)) as extended:
        assert output_of(source, extended) == "[1, 2]"
        assert (extended.build.version, extended.build.source) == (bare.build.version, bare.build.source)
        assert not list(bare.folders[0].glob("lib/python3*/site-packages/torchvision"))


def test_the_test_trees_packages_come_from_wheels():
    with real_torch("2.6.0", Tree().packages) as environment, pytorch_test_tree() as tree:
        assert output_of("import expecttest, hypothesis, pytest; print(pytest.version_tuple[0])", environment) == "7"
        assert (tree / "test/test_ops.py").exists()


def test_a_uv_venv_behind_links_works_in_the_sandbox(tmp_path):
    with real_torch("2.13.0") as base:
        (tmp_path / "base").symlink_to(base.folders[0])
        command = ["venv", "--system-site-packages", "--python", tmp_path / "base/bin/python", tmp_path / "venv"]
        subprocess.run([uv.find_uv_bin(), *command], check=True)
        target = Target("mine", str(tmp_path / "venv/bin/python"))
        with provide(target, "cpu", RunnerSettings(), Cache(root=tmp_path / "cache"), ("einops",)) as environment:
            source = "import einops, torch; print(einops.reduce(torch.ones(3), 'a ->', 'sum').item())"
            assert output_of(source, environment) == "3.0"
