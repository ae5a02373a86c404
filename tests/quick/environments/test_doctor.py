from types import SimpleNamespace

import pytest

from reprobot_core.settings import RunnerSettings
from reprobot_runner import doctor
from reprobot_runner.cache import Cache


@pytest.mark.parametrize(("value", "count"), [("1\n", 1), ("0\n", 0)])
def test_ubuntus_restriction_is_named_with_its_mend(tmp_path, value, count):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text(value)
    findings = list(doctor.check_namespaces(tmp_path))
    assert ["AppArmor" in finding.remedy for finding in findings] == [True] * count


def test_a_limit_that_does_not_hold_is_a_warning():
    backend = SimpleNamespace(caveats=lambda: ("Memory is limited by polling.",))
    _, warning = doctor.check_limits(backend, RunnerSettings())
    assert (warning.status, warning.detail) == ("warning", "Memory is limited by polling.")


def test_an_unusable_cache_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    finding = doctor.check_disk(Cache(root=tmp_path / "file/cache"), "cpu")
    assert finding.status == "fault" and "REPROBOT_CACHE" in finding.remedy
