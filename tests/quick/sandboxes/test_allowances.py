import os

import psutil
import pytest

from reprobot_runner.sandboxes import cgroups


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "150000 100000\n", "memory.max": "1048576\n"}, True),
        ({"cpu.cfs_quota_us": "50000\n", "cpu.cfs_period_us": "100000\n", "memory.limit_in_bytes": "1048576\n"}, True),
        ({"cpu.max": "max 100000\n", "memory.max": "max\n"}, False),
    ],
)
def test_a_pod_gets_what_its_cgroup_allows(monkeypatch, tmp_path, files, is_limited):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "_own", lambda controller: tmp_path / "runner")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    expected = (1, 1 << 20) if is_limited else (64, psutil.virtual_memory().total)
    assert (cgroups.cores(), cgroups.memory_bytes()) == expected
