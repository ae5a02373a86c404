import pytest
from packaging.version import Version

from reprobot_core.settings import Source
from reprobot_runner.environments import cuda
from reprobot_runner.sandboxes.gpus import Gpu

PYPI = Source("pypi")


def gpu(driver, capability):
    return Gpu(0, "GPU-a", "0", "", driver, capability)


@pytest.mark.parametrize(
    ("torch", "driver", "capability", "expected"),
    [
        ("2.11.0", "13.0", "9.0", "PyPI"),
        ("2.8.0", "12.2", "8.0", "PyPI"),
        ("2.16.0", "", "", "PyPI"),
        ("2.11.0", "12.4", "8.0", "cu128"),
        ("2.13.0", "12.4", "8.0", "cu126"),
        ("2.10.0", "13.0", "7.0", "PyPI"),
        ("2.11.0", "13.0", "7.0", "cu126"),
        ("2.8.0", "13.0", "6.1", "cu126"),
        ("2.4.1", "11.8", "8.0", "cu118"),
        ("2.7.0", "13.0", "12.0", "cu128"),
        ("2.6.0", "13.0", "12.0", None),
        ("2.16.0", "12.8", "9.0", None),
    ],
)
def test_the_first_build_that_fits(torch, driver, capability, expected):
    torch, host = Version(torch), gpu(driver, capability)
    sources = [PYPI, *cuda.substitutes(torch, [PYPI], host)]
    fitting = (each.url.rpartition("/")[2] or "PyPI" for each in sources if not cuda.source_misfit(torch, each, host))
    assert next(fitting, None) == expected
    assert cuda.can_run(torch, [PYPI], host) == bool(expected)


def test_a_config_without_pypi_gets_no_other_source():
    own = Source("index", "https://wheels.example/cu130")
    assert cuda.substitutes(Version("2.11.0"), [own], gpu("12.4", "8.0")) == []
    assert not cuda.can_run(Version("2.11.0"), [own], gpu("12.4", "8.0"))


@pytest.mark.parametrize(
    ("architectures", "capability", "fits"),
    [
        ("sm_80 sm_86", "8.9", True),
        ("sm_86", "8.0", False),
        ("sm_80 sm_90", "12.0", False),
        ("sm_90 compute_90", "12.0", True),
        ("sm_100a", "10.3", False),
        ("sm_100 sm_120", "10.3", True),
    ],
)
def test_an_installed_build_is_judged_by_its_own_architectures(architectures, capability, fits):
    assert (not cuda.misfit("12.8", gpu("13.0", capability), architectures.split())) == fits
