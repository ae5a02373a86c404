import pytest


@pytest.fixture(scope="session", autouse=True)
def _no_docker_but_our_own(tmp_path_factory):
    """`--sandbox auto` must never reach the developer's daemon. Tests of Docker start one and name it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/absent")
        yield
