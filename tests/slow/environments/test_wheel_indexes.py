"""Real uv and a real Python from conda-forge, against loopback indexes of small wheels."""

import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest
from packaging.version import Version

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings, Source
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments import cuda, nightlies, sources
from reprobot_runner.environments.provide import provide
from reprobot_runner.errors import Unavailable
from reprobot_runner.sandboxes import gpus
from reprobot_runner.sandboxes.choose import choose
from tests.support.wheel_index import TORCHVISION, torch_wheel, wheel


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(root=tmp_path_factory.mktemp("cache"))


def provided(name, cache, *listed, packages=(), device="cpu", python=""):
    settings = RunnerSettings(cpu_sources=listed, cuda_sources=listed)
    with provide(Target(name, python_version=python), device, settings, cache, packages) as environment:
        return environment


def installed(environment, *names):
    source = f"from importlib.metadata import version; print(*map(version, {names}))"
    return subprocess.check_output(
        [environment.python, "-c", source], env=dict(environment.variables), text=True
    ).split()


def test_sources_are_tried_in_order_and_then_never_again(cache, index, pypi):
    index.add(torch_wheel("2.1.0+cpu"))
    pypi.add(torch_wheel("2.1.0", cuda="12.1"), torch_wheel("2.2.0", cuda="12.1"))
    listed = (Source("index", index.url), Source("pypi"))
    first, second = provided("2.1.0", cache, *listed), provided("2.2.0", cache, *listed)
    assert (first.build.version, first.build.source) == ("2.1.0+cpu", index.url)
    assert (second.build.version, second.build.source) == ("2.2.0", "PyPI")
    assert installed(second, "numpy") == ["1.26"]
    assert list(second.folders[0].glob("include/python3.11/Python.h"))
    asked = len(index.requests), len(pypi.requests)
    assert provided("2.2.0", cache, *listed) == second
    assert provided("2.2.0", cache, Source("pypi"), device="cuda") == second
    assert (len(index.requests), len(pypi.requests)) == asked


def test_the_python_that_is_asked_for_is_used_where_torch_has_a_build_for_it(cache, index):
    index.add(*(torch_wheel("2.5.1", tag=f"{python}-none-any") for python in ("cp311", "cp312", "cp377")))
    source = Source("index", index.url)
    usual = provided("2.5.1", cache, source)
    assert usual.build.python.startswith("3.11.")
    assert provided("2.5.1", cache, source, python="3.12").build.python.startswith("3.12.")
    # The usual one, one without a wheel, one that conda-forge lacks, one too old for the harness, and nonsense.
    for python in ("3.11", "3.13", "3.77", "3.6", "3.12 --index-url=x"):
        assert provided("2.5.1", cache, source, python=python) == usual
    asked = len(index.requests)
    assert provided("2.5.1", cache, source, python="3.13") == usual
    assert len(index.requests) == asked


def test_nightly_comes_from_its_index_anew_each_day(cache, index, pypi, monkeypatch):
    index.add(torch_wheel("3.0.0.dev20300101+cpu"))
    index.add(wheel("torchvision", "1.0.dev20300101+cpu", TORCHVISION, ["torch==3.0.0.dev20300101"]))
    pypi.add(torch_wheel("2.9.0"), wheel("torchvision", "0.24.0", TORCHVISION, ["torch==2.9.0"]))
    listed = (Source("pypi"), Source("index", index.url, nightly=True))
    today = provided("nightly", cache, *listed, packages=("torchvision",))
    assert installed(today, "torch", "torchvision") == ["3.0.0.dev20300101+cpu", "1.0.dev20300101+cpu"]
    index.add(torch_wheel("3.0.0.dev20300102+cpu"))
    assert provided("nightly", cache, *listed, packages=("torchvision",)) == today
    monkeypatch.setattr(nightlies, "today", (datetime.now(UTC) + timedelta(days=1)).date)
    assert provided("nightly", cache, *listed).build.version == "3.0.0.dev20300102+cpu"


def test_nightly_is_the_newest_build_that_has_the_companion_and_never_an_old_one(cache, index, monkeypatch):
    index.add(*(torch_wheel(f"3.0.0.dev2031010{day}+cpu") for day in (1, 2)))
    index.add(wheel("torchvision", "1.0.dev20310102+cpu", TORCHVISION, ["torch==3.0.0.dev20310101"]))
    source = Source("index", index.url, nightly=True)
    monkeypatch.setattr(nightlies, "today", lambda: date(2031, 1, 2))
    assert provided("nightly", cache, source, packages=("torchvision",)).build.version == "3.0.0.dev20310101+cpu"
    monkeypatch.setattr(nightlies, "today", lambda: date(2031, 4, 1))
    with pytest.raises(Unavailable, match="from 2031-01-02, too old to be called nightly"):
        provided("nightly", cache, source)


def test_only_torch_triton_and_the_companions_come_from_an_index(cache, index, pypi):
    index.add(torch_wheel("2.9.0+cpu", requires=["triton", "sympy"]), wheel("triton", "3.5+git1"))
    index.add(wheel("torchvision", "0.24.0+cpu", TORCHVISION), wheel("sympy", "1.0"), wheel("scipy", "1.0"))
    pypi.add(wheel("torchvision", "0.24.0", TORCHVISION), wheel("triton", "3.5"))
    pypi.add(wheel("sympy", "1.14"), wheel("scipy", "1.16"))
    environment = provided("2.9.0", cache, Source("index", index.url), packages=("scipy", "torchvision"))
    assert installed(environment, "triton", "torchvision", "sympy", "scipy") == [
        "3.5+git1",
        "0.24.0+cpu",
        "1.14",
        "1.16",
    ]


def test_a_cuda_build_fits_the_driver_or_is_not_downloaded(cache, index, pypi, monkeypatch):
    pypi.add(torch_wheel("2.11.0", cuda="13.0"), torch_wheel("2.16.0", cuda="13.2"))
    index.add(torch_wheel("2.11.0+cu128", cuda="12.8"))
    monkeypatch.setattr(cuda, "PYTORCH_INDEX", index.url)
    monkeypatch.setattr(gpus, "_present", lambda: (gpus.Gpu(0, "GPU-a", "99", "A100 550.54", "12.4", "8.0"),))
    backend = choose(RunnerSettings(sandbox="bubblewrap"), "cpu", cache, print)
    with provide(Target("2.11.0"), "cuda", RunnerSettings(), cache, backend=backend) as environment:
        assert (environment.build.version, environment.build.source) == ("2.11.0+cu128", f"{index.url}/cu128")
    with pytest.raises(Unavailable, match=r"needs a driver for CUDA 13, and this host's is for CUDA 12\.4"):
        provided("2.16.0", cache, Source("pypi"), device="cuda")
    assert not list(cache.root.glob("*/torch-2.1[16].0-pypi*/*/"))


def test_a_dependency_of_torch_never_starts_on_the_host(cache, index, pypi, tmp_path):
    marks = f"import os; os.system('echo ran 2>/dev/null >{tmp_path}/canary')"
    index.add(torch_wheel("2.9.1", requires=["hooked"]))
    pypi.add(wheel("hooked", "1.0", files={"hooked.pth": marks}), wheel("einops", "0.8", marks))
    environment = provided("2.9.1", cache, Source("index", index.url), packages=("einops",))
    assert not (tmp_path / "canary").exists()
    assert list(environment.folders[0].glob("lib/*/site-packages/torch/__pycache__/*.pyc"))
    # Outside a sandbox, merely starting this Python leaves the mark.
    assert installed(environment, "einops") == ["0.8"] and (tmp_path / "canary").exists()


def test_packages_match_torch_and_change_nothing_of_it(cache, index, pypi):
    index.add(torch_wheel("2.8.0+cpu", requires=["sympy"]))
    index.add(*(wheel("torchvision", f"0.{n + 15}.0+cpu", TORCHVISION, [f"torch==2.{n}.0"]) for n in (8, 9)))
    index.add(wheel("torchaudio", "2.8.0"), wheel("torchaudio", "2.8.1", "raise OSError('undefined symbol')"))
    pypi.add(wheel("sympy", "1.13"), wheel("timm", "1.0", requires=["torchvision", "numpy"]))
    source = Source("index", index.url)
    bare = provided("2.8.0", cache, source)
    pypi.add(wheel("numpy", "3.0"), wheel("timm", "2.0", requires=["numpy>=3"]))
    pypi.add(wheel("sympy", "1.14"), wheel("timm", "3.0", requires=["sympy>=1.14"]))
    extended = provided("2.8.0", cache, source, packages=("timm", "torchaudio"))
    names = ("torch", "numpy", "sympy", "timm", "torchvision", "torchaudio")
    assert installed(extended, *names) == ["2.8.0+cpu", "2.0", "1.13", "1.0", "0.23.0+cpu", "2.8.0"]
    assert (extended.bare, extended.folders[:1]) == (bare, bare.folders)
    assert extended.key != bare.key and not list(bare.folders[0].rglob("timm"))

    pypi.add(
        ("unbuilt-1.0.tar.gz", b""), wheel("broken", "1.0", "1 / 0"), wheel("picky", "1.0", requires=["torch>2.8"])
    )
    for package in ("unbuilt", "broken", "picky", "absent"):
        with pytest.raises(Unavailable, match=f"no binary of {package} fits torch 2.8.0"):
            provided("2.8.0", cache, source, packages=(package,))


@pytest.mark.parametrize("name", ["2.3.0", "2.4.0", "nightly", "latest"])
def test_what_the_index_lacks_is_unavailable_though_pypi_has_it(cache, index, pypi, name):
    index.add(torch_wheel("2.4.0", tag="cp311-cp311-win_amd64"))
    pypi.add(torch_wheel("2.3.0"), torch_wheel("2.4.0"))
    with pytest.raises(Unavailable):
        provided(name, cache, Source("index", index.url))


@pytest.mark.parametrize("status", [401, 403, 503])
def test_a_refusal_is_a_fault_that_keeps_the_password(cache, index, status):
    index.status = status
    with pytest.raises(Fault, match="could not be installed") as raised:
        provided("2.5.0", cache, Source("index", index.url.replace("//", "//runner:secret@")), Source("pypi"))
    assert not isinstance(raised.value, Unavailable) and "secret" not in str(raised.value)


def test_a_download_that_breaks_off_is_a_fault_and_leaves_no_trace(cache, index):
    index.add(torch_wheel("2.6.0"))
    index.cut_short = set(index.files)
    with pytest.raises(Fault, match="Fetching wheels failed") as raised:
        provided("2.6.0", cache, Source("index", index.url))
    assert not isinstance(raised.value, Unavailable)
    index.cut_short = set()
    assert provided("2.6.0", cache, Source("index", index.url)).build.version == "2.6.0"


def test_a_dead_conda_channel_is_a_fault(cache, index):
    with pytest.raises(Fault, match="Fetching from conda-forge failed") as raised:
        provided("2.6.0", cache, Source("conda-forge", index.url))
    assert not isinstance(raised.value, Unavailable)


def test_a_torch_that_fails_its_proof_is_not_kept(cache, index):
    index.add(wheel("torch", "2.7.0", "raise OSError('illegal instruction')"))
    with pytest.raises(Fault, match="illegal instruction"):
        provided("2.7.0", cache, Source("index", index.url))
    assert not list(cache.root.glob("*/torch-2.7.0*/*/"))


def test_damaged_downloads_are_fetched_again(cache, index):
    index.add(torch_wheel("2.7.1"))
    recipe = sources.Recipe(Version("2.7.1"), "cpu", Source("index", index.url))
    prefix = provided("2.7.1", cache, recipe.source).folders[0]
    # Both are hard links into the downloads. With the environment gone, no seal tells of the damage.
    for name in ("site-packages/torch/__init__.py", "json/__init__.py"):
        (prefix / "lib/python3.11" / name).write_text("")
    cache.forget(recipe.key)
    assert provided("2.7.1", cache, recipe.source).build.version == "2.7.1"
