from functools import cache

import pytest

from tests.support.sandboxes import program, require_sandbox

# The folders whose tests run code in a sandbox.
SANDBOXED = {"action", "docs", "environments", "numerics", "pipeline", "sandboxes"}
_require_sandbox_once = cache(require_sandbox)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Skip before any fixture downloads torch, if this host has no sandbox or no compiler for it."""
    if item.path.parent.name in SANDBOXED:
        program("g++")
        _require_sandbox_once()
