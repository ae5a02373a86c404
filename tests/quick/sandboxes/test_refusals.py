import pytest

from reprobot_core.errors import Fault
from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.sandboxes.choose import choose


def test_with_no_sandbox_every_cause_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    (tmp_path / "file").touch()
    with pytest.raises(Fault, match=r"No sandbox works.*not installed.*daemon does not answer.*cannot be filled"):
        choose(RunnerSettings(), "cpu", Cache(root=tmp_path / "file/cache"), print)


def test_a_stricter_runtime_never_falls_back_to_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with pytest.raises(Fault, match=r"^The Docker daemon does not answer"):
        choose(RunnerSettings(docker_runtime="runsc"), "cpu", Cache(root=tmp_path), print)
