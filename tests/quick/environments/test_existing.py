"""Real venvs and links, around a stand-in for torch."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_runner.environments.provide import provide
from reprobot_runner.errors import Unavailable
from tests.support.sandboxes import require_sandbox
from tests.support.wheel_index import make_venv, torch_wheel, unpack, wheel


def provided(python, cache, packages=(), device="cpu", say=print):
    with provide(Target("mine", str(python)), device, RunnerSettings(), cache, packages, say) as environment:
        return environment


def shows(environment, path):
    return any(Path(path).is_relative_to(folder) for folder in environment.folders)


def test_a_venv_comes_with_its_base_and_is_proved_once(tmp_path, cache):
    make_venv(tmp_path / "venv", torch_wheel("2.8.0+cpu"))
    said = []
    environment = provided(tmp_path / "venv/bin/python", cache, say=said.append)
    assert (environment.build.target, environment.build.version) == ("mine", "2.8.0+cpu")
    assert shows(environment, tmp_path / "venv/pyvenv.cfg") and shows(environment, os.__file__)
    assert not shows(environment, tmp_path) and not shows(environment, Path.home())
    assert provided(tmp_path / "venv", cache, say=said.append) == environment
    assert len(said) == 1


def test_a_changed_installation_gets_a_new_key(tmp_path, cache):
    site = make_venv(tmp_path / "venv", torch_wheel("2.8.0"))
    before = provided(tmp_path / "venv", cache)
    unpack(site, torch_wheel("2.10.0"))
    after = provided(tmp_path / "venv", cache)
    assert after.build.version == "2.10.0" and after.key != before.key


def test_every_link_on_the_way_to_the_interpreter_is_shown(tmp_path, cache):
    make_venv(tmp_path / "venv", torch_wheel("2.8.0"))
    real = Path(sys.executable).resolve()
    (tmp_path / "minor").symlink_to(real.parent.parent)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(f"../minor/bin/{real.name}")
    (tmp_path / "venv/bin/python").unlink()
    (tmp_path / "venv/bin/python").symlink_to(tmp_path / "bin/python")
    environment = provided(tmp_path / "venv", cache)
    assert all(shows(environment, path) for path in (tmp_path / "bin/python", tmp_path / "minor/lib", real))
    assert not shows(environment, tmp_path)


def test_a_venv_that_is_the_home_shows_only_its_parts(tmp_path, cache, monkeypatch):
    home = tmp_path / "home"
    site = make_venv(home, torch_wheel("2.8.0"))
    monkeypatch.setenv("HOME", str(home))
    environment = provided(home, cache)
    assert all(shows(environment, path) for path in (site, home / "bin/python", home / "pyvenv.cfg"))
    assert not shows(environment, home / ".ssh")


def test_of_a_checkout_on_the_path_only_torch_is_shown(tmp_path, cache):
    site = make_venv(tmp_path / "venv")
    unpack(tmp_path / "checkout", torch_wheel("2.9.0a0+git1234"))
    (site / "torch.pth").write_text(str(tmp_path / "checkout"))
    environment = provided(tmp_path / "venv", cache)
    assert shows(environment, tmp_path / "checkout/torch")
    assert not shows(environment, tmp_path / "checkout/.env")


def test_missing_bytecode_goes_into_the_cache(tmp_path, cache):
    site = make_venv(tmp_path / "venv", torch_wheel("2.8.0"))
    (site / "torch/_dynamo").mkdir()
    (site / "torch/_dynamo/lazy.py").touch()
    environment = provided(tmp_path / "venv", cache)
    bytecode = Path(dict(environment.variables)["PYTHONPYCACHEPREFIX"])
    assert shows(environment, bytecode) and list(bytecode.rglob("lazy.*.pyc"))
    assert not list(site.rglob("*.pyc"))


def test_packages_that_it_has_are_used_if_they_import(tmp_path, cache):
    require_sandbox()
    make_venv(tmp_path / "venv", torch_wheel("2.8.0"), wheel("einops", "0.8"), wheel("timm", "1.0", "1 / 0"))
    with_einops, without = provided(tmp_path / "venv", cache, ("Einops>=0.7",)), provided(tmp_path / "venv", cache)
    assert with_einops == replace(without, build=replace(without.build, packages=(("einops", "0.8"),)))
    with pytest.raises(Unavailable, match=r"timm cannot be imported.*ZeroDivisionError"):
        provided(tmp_path / "venv", cache, ("timm",))


def test_cuda_needs_a_cuda_build(tmp_path, cache):
    make_venv(tmp_path / "cpu", torch_wheel("2.8.0"))
    make_venv(tmp_path / "cuda", torch_wheel("2.8.0", cuda="12.8"))
    assert provided(tmp_path / "cuda", cache, device="cuda").build.cuda == "12.8"
    with pytest.raises(Unavailable, match="not a CUDA build"):
        provided(tmp_path / "cpu", cache, device="cuda")


@pytest.mark.parametrize(
    ("name", "wheels", "cause"),
    [
        ("absent", [], "There is no Python interpreter"),
        ("venv", [], "has no torch"),
        ("venv", [wheel("torch", "2.8.0", "raise OSError('libtorch.so is gone')")], "libtorch.so is gone"),
    ],
)
def test_an_interpreter_that_cannot_serve_is_a_fault(tmp_path, cache, name, wheels, cause):
    make_venv(tmp_path / "venv", *wheels)
    with pytest.raises(Fault, match=cause) as raised:
        provided(tmp_path / name, cache)
    assert not isinstance(raised.value, Unavailable)


@pytest.mark.parametrize("package", ["--index-url=x", "./local", "einops @ file:///einops.whl", "a; os_name=='x'"])
def test_a_package_is_a_name_and_nothing_else(cache, package):
    with pytest.raises(Fault, match="is not a package's name"):
        provided(sys.executable, cache, (package,))


@pytest.mark.parametrize(
    ("url", "is_hidden"), [("https://wheels.example/torch.whl?token=secret", True), ("file:///src/pytorch", False)]
)
def test_the_record_of_a_packages_url_is_hidden_if_it_holds_a_secret(tmp_path, cache, url, is_hidden):
    (installed,) = make_venv(tmp_path / "venv", torch_wheel("2.8.0")).glob("torch-*.dist-info")
    (installed / "direct_url.json").write_text(f'{{"url": "{url}"}}')
    assert (installed / "direct_url.json" in provided(tmp_path / "venv", cache).hidden) == is_hidden
