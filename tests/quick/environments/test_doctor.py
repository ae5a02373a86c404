import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from reprobot_core.settings import RunnerSettings
from reprobot_runner.cache.store import Cache
from reprobot_runner.diagnostics import doctor
from reprobot_runner.sandboxes.gpus import Gpu


@pytest.mark.parametrize(("value", "count"), [("1\n", 1), ("0\n", 0)])
def test_ubuntus_restriction_is_named_with_its_mend(tmp_path, value, count):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text(value)
    findings = list(doctor.check_namespaces(tmp_path))
    assert ["AppArmor" in finding.remedy for finding in findings] == [True] * count


def test_the_mends_for_namespaces_outlast_a_reboot(tmp_path):
    for name, value in {"kernel/apparmor_restrict_unprivileged_userns": "1", "user/max_user_namespaces": "0"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(value)
    apparmor, sysctl = (shlex.split(finding.remedy.split("`")[1]) for finding in doctor.check_namespaces(tmp_path))
    shipped, installed = map(Path, apparmor[4:6])
    assert re.search(r"profile \S+ /usr/bin/bwrap .*\{\s+userns,", shipped.read_text())
    assert (installed.parent, apparmor[-3:]) == (Path("/etc/apparmor.d"), ["apparmor_parser", "-r", str(installed)])
    assert "user.max_user_namespaces=15000" in sysctl and any(word.startswith("/etc/sysctl.d/") for word in sysctl)


@pytest.mark.parametrize(
    ("driver", "capability", "expected"),
    [
        ("13.0", "9.0", [("ok", "2.4.1 to 2.16.0")]),
        ("12.4", "8.0", [("ok", "2.4.1 to 2.14.0"), ("warning", "2.16.0")]),
        ("13.0", "12.0", [("ok", "2.7.0 to 2.16.0")]),
        ("10.2", "7.5", [("fault", "2.4.1 to 2.16.0")]),
    ],
)
def test_it_tells_which_versions_this_host_can_run(driver, capability, expected):
    releases = ["2.4.1", "2.6.0", "2.7.0", "2.11.0", "2.14.0", "2.16.0"]
    findings = doctor.check_versions(releases, RunnerSettings(), Gpu(0, "", "", "", driver, capability))
    assert [(each.status, re.search(r"[\d.]+( to [\d.]+)?", each.detail)[0]) for each in findings] == expected


def test_a_limit_that_does_not_hold_is_a_warning():
    backend = SimpleNamespace(caveats=lambda: ("Memory is limited by polling.",))
    _, warning = doctor.check_limits(backend, RunnerSettings())
    assert (warning.status, warning.detail) == ("warning", "Memory is limited by polling.")


def test_an_unusable_cache_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    finding = doctor.check_disk(Cache(root=tmp_path / "file/cache"), "cpu")
    assert finding.status == "fault" and "REPROBOT_CACHE" in finding.remedy
