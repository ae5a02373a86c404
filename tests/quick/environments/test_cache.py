import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from reprobot_core.errors import Fault
from reprobot_runner.cache.store import Cache

KB = 1024
CHILD = """
import sys, time
from pathlib import Path
from reprobot_runner.cache.store import Cache

def build(folder):
    (folder / "data").write_bytes(bytes(100 * 1024))
    print("building", folder, flush=True)
    sys.stdin.readline()

with Cache(root=Path(sys.argv[1])).entry("key", build) as folder:
    print("using", folder, flush=True)
    sys.stdin.readline()
"""


def fill(folder):
    (folder / "data").write_bytes(bytes(100 * KB))


def use(cache, key, build=fill):
    with cache.entry(key, build) as folder:
        # The kernel's clock for files ticks coarsely.
        time.sleep(0.01)
        return folder


def never(folder):
    pytest.fail("it was built again")


@contextmanager
def other_process(cache):
    command = [sys.executable, "-c", CHILD, cache.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as child:
        try:
            yield child
        finally:
            child.kill()


def test_threads_share_one_build(cache):
    builds = []

    def slowly(folder):
        builds.append(folder)
        time.sleep(0.1)
        fill(folder)

    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(lambda _: use(cache, "key", slowly), range(8)))
    assert folders == builds * 8


def test_a_process_waits_for_another_ones_build(cache):
    with ThreadPoolExecutor(1) as pool, other_process(cache) as child:
        built = child.stdout.readline().split()[1]
        waiting = pool.submit(use, cache, "key", never)
        time.sleep(0.1)
        assert not waiting.done()
        child.stdin.write("\n")
        assert str(waiting.result(10)) == built


@pytest.mark.parametrize("next_key", ["key", "another"])
def test_a_killed_builder_leaves_nothing_behind(cache, next_key):
    with other_process(cache) as child:
        half_built = child.stdout.readline().split()[1]
    with cache.existing("key") as folder:
        assert folder is None
    assert str(use(cache, next_key)) != half_built
    assert not os.path.exists(half_built)


def test_a_failed_build_is_removed_and_its_error_kept(cache):
    def fail(folder):
        fill(folder)
        raise Fault("no network", "Plug it in.")

    with pytest.raises(Fault, match="no network"):
        use(cache, "key", fail)
    assert not list(cache.root.rglob("data"))


def test_an_error_of_the_user_is_not_blamed_on_the_cache(cache):
    with pytest.raises(FileNotFoundError), cache.entry("key", fill):
        raise FileNotFoundError
    use(cache, "key", never)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "data").unlink(),
        lambda folder: (folder / "data").write_bytes(b""),
        lambda folder: os.utime(folder / "data", (0, 0)),
        lambda folder: folder.rename(folder.parent.parent.parent / "gone"),
        lambda folder: (folder.parent / "seal.json").write_text('{"copy": '),
        lambda folder: (folder.parent / "seal.json").write_text("[]"),
    ],
    ids=["deleted", "truncated", "overwritten", "no folder", "torn seal", "foreign seal"],
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    damaged = use(cache, "key")
    damage(damaged)
    assert (use(cache, "key") / "data").stat().st_size == 100 * KB
    assert not damaged.exists()


def test_damage_does_not_come_back_through_a_hard_link(cache):
    def link(folder):
        with cache.downloads("tool") as downloads:
            if not (downloads / "data").exists():
                fill(downloads)
            os.link(downloads / "data", folder / "data")

    (use(cache, "key", link) / "data").write_bytes(b"")
    assert (use(cache, "key", link) / "data").stat().st_size == 100 * KB


def test_a_rebuild_spares_the_copy_that_is_in_use(cache):
    with cache.entry("key", fill) as old:
        cache.forget("key")
        assert use(cache, "key") != old
        assert (old / "data").exists()
    cache.evict()
    assert not old.exists()


def test_the_longest_unused_goes_first(cache):
    cache.limit = 290 * KB
    first, second = use(cache, "first"), use(cache, "second")
    use(cache, "first", never)
    third = use(cache, "third")
    assert [folder.exists() for folder in (first, second, third)] == [True, False, True]


def test_eviction_spares_what_another_process_uses(cache):
    cache.limit = 0
    with other_process(cache) as child:
        child.stdin.write("\n")
        child.stdout.readline()
        used = child.stdout.readline().split()[1]
        idle = use(cache, "idle")
        cache.evict()
        assert (os.path.exists(used), idle.exists()) == (True, False)
    cache.evict()
    assert not os.path.exists(used)


def test_downloads_count_and_a_hard_link_counts_once(cache):
    cache.limit = 190 * KB
    with cache.downloads("tool") as downloads:
        fill(downloads)
    time.sleep(0.01)
    linked = use(cache, "linked", lambda folder: os.link(downloads / "data", folder / "data"))
    assert downloads.exists()
    with cache.entry("linked", never):
        use(cache, "other")
    assert (downloads.exists(), linked.exists()) == (False, True)


def test_everyone_reads_and_only_the_owner_writes(cache):
    def build(folder):
        (folder / "bin").mkdir()
        for name, mode in (("bin/tool", 0o4700), ("private", 0o600), ("open", 0o666)):
            (folder / name).touch()
            (folder / name).chmod(mode)

    umask = os.umask(0o077)
    try:
        folder = use(cache, "key", build)
    finally:
        os.umask(umask)
    names = ("../../..", "..", ".", "bin", "bin/tool", "private", "open")
    assert [stat.S_IMODE((folder / name).stat().st_mode) for name in names] == [0o755] * 5 + [0o644] * 2


def test_any_key_stays_inside_and_apart(cache):
    folders = {use(cache, key) for key in ("../../x", "a/b", "a b", "", "x" * 999)}
    assert len(folders) == 5
    assert all(folder.resolve().is_relative_to(cache.root) for folder in folders)


def test_an_unusable_root_names_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REPROBOT_CACHE", str(tmp_path / "file/cache"))
    with pytest.raises(Fault, match="Set REPROBOT_CACHE"):
        use(Cache(), "key")


def test_a_sweep_checks_a_folder_once_and_the_next_one_checks_again(tmp_path):
    def opened(cache):
        with cache.entry("key", lambda folder: (folder / "file").write_text("whole")) as folder:
            return folder

    sweeping = Cache(root=tmp_path, checks_once=True)
    opened(sweeping)
    (opened(sweeping) / "file").write_text("")
    assert (opened(sweeping) / "file").read_text() == ""
    assert (opened(Cache(root=tmp_path, checks_once=True)) / "file").read_text() == "whole"
