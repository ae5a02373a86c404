from dataclasses import replace
from datetime import date

import pytest

from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.planning.releases import Release
from reprobot_core.errors import Fault
from reprobot_core.plan import Target
from reprobot_core.report import Need, Report, Script

RELEASES = tuple(
    Release(version, date(*day))
    for version, day in {
        "2.0.1": (2023, 5, 1),
        "2.1.0": (2023, 10, 1),
        "2.3.1": (2024, 6, 1),
        "2.4.0": (2024, 7, 1),
        "2.4.1": (2024, 9, 1),
        "2.5.0": (2024, 10, 1),
        "2.8.0": (2025, 8, 1),
        "2.10.0": (2026, 1, 1),
    }.items()
)
CPU_ONLY = Defaults()
BOTH = Defaults(devices=("cpu", "cuda"))
PLAIN = Script("x + 1")


def planned(script=PLAIN, defaults=CPU_ONLY, version="2.8.0", good=(), releases=RELEASES, **options):
    return plan(
        Report("runnable", (script,), version=version, good_versions=good), defaults, Options(**options), releases
    )


def versions(**given):
    return [target.name for target in planned(**given).targets]


def settings(script, **given):
    return [cell.id.removeprefix("s0-2.8.0-") for cell in planned(script, torch=("2.8.0",), **given).cells]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ["2.4.1", "2.8.0", "2.10.0"]),
        ({"good": ("2.3",)}, ["2.3.1", "2.8.0", "2.10.0"]),
        ({"version": "2.5.0a0+git123"}, ["2.1.0", "2.4.1", "2.5.0", "2.10.0"]),
        ({"version": "2.4"}, ["2.1.0", "2.4.1", "2.10.0"]),
        ({"version": "2.11.0.dev20260301"}, ["2.5.0", "2.10.0"]),
        ({"version": "1.2.0"}, ["2.0.1", "2.10.0"]),
        ({"version": ""}, ["2.5.0", "2.10.0"]),
        ({"defaults": Defaults(targets=(Target("2.1"), Target("latest")))}, ["2.1.0", "2.4.1", "2.8.0", "2.10.0"]),
        ({"releases": tuple(replace(each, date=None) for each in RELEASES)}, ["2.1.0", "2.8.0", "2.10.0"]),
    ],
)
def test_default_versions(given, expected):
    assert versions(**given) == expected


def test_named_environments_are_the_only_ones():
    assert versions(torch=("2.10", "2.4", "2.4.1")) == ["2.4.1", "2.10.0"]
    assert planned(torch=("2.4",)).releases == ()
    assert [target.python for target in planned(pythons=("/a/python",)).targets] == ["/a/python"]


def test_a_range_bounds_bisection_and_its_ends_are_run():
    made = planned(bisect_range=("2.3.1", "2.5.0"))
    assert made.releases == ("2.3.1", "2.4.0", "2.4.1", "2.5.0")
    assert {"2.3.1", "2.5.0"} <= {target.name for target in made.targets}


def test_only_cells_that_can_differ_are_planned():
    matmul = Script("a @ b", devices=("cuda",))
    assert settings(PLAIN) == ["cpu"]
    assert settings(replace(PLAIN, compiles=True), defaults=BOTH) == ["cpu", "cpu-compile_off", "cuda-ported"]
    assert settings(matmul, defaults=BOTH) == ["cpu-ported", "cuda", "cuda-tf32_on", "cuda-tf32_off"]
    assert settings(replace(PLAIN, devices=("cuda",)), defaults=BOTH) == ["cpu-ported", "cuda"]
    assert settings(PLAIN, tf32=("on",), compile=("inductor",)) == ["cpu", "cpu-compile_inductor"]


def test_a_script_that_compares_devices_is_never_ported():
    comparing = replace(PLAIN, devices=("cpu", "cuda"))
    assert settings(comparing, defaults=BOTH) == ["cuda"]
    assert planned(comparing).report.needs == (Need("device", "CUDA"),)


def test_packages_come_from_the_allowlist_alone():
    assert planned(replace(PLAIN, imports=("sklearn",))).packages == ("scikit-learn",)
    refused = planned(replace(PLAIN, imports=("left_pad",)))
    assert (refused.report.status, refused.report.needs, refused.cells) == (
        "unsupported",
        (Need("package", "left_pad"),),
        (),
    )


def test_a_test_command_needs_a_tree():
    assert planned(Script(test_command=("pytest", "test/test_a.py"))).report.needs == (Need("test-tree"),)


def test_past_the_limit_the_deciding_cells_stay():
    made = planned(replace(PLAIN, compiles=True), replace(BOTH, most_cells=4))
    assert (len(made.cells), sum(cell.as_written for cell in made.cells)) == (4, 3)


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"torch": ("two",)}, "not a torch version"), ({"devices": ("cuda",)}, "no runner"), ({"repeat": 1000}, "limit")],
)
def test_impossible_options_are_refused(given, cause):
    with pytest.raises(Fault, match=cause):
        planned(**given)


@pytest.mark.parametrize(("day", "expected"), [("2024-08-01", "2.5.0"), ("2026-02-01", ""), ("", "")])
def test_a_nightly_without_a_number_is_placed_by_the_reports_date(day, expected):
    report = Report("runnable", (PLAIN,), version="nightly", date=day)
    assert plan(report, CPU_ONLY, Options(), RELEASES).after_the_nightly == expected
