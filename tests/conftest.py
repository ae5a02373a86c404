import pytest


@pytest.fixture(scope="session", autouse=True)
def _no_docker_but_our_own(tmp_path_factory):
    """`--sandbox auto` must never reach the developer's daemon. Tests of Docker start one and name it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/absent")
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item):
    """With `--dist loadgroup`, keep a folder's tests in one process, since they share fixtures such as Docker."""
    if item.config.pluginmanager.hasplugin("xdist"):
        item.add_marker(pytest.mark.xdist_group("-".join(item.path.parts[-3:-1])))
