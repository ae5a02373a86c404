"""The reporter's Python, and the releases around a report that names none."""

from dataclasses import replace
from datetime import date

import pytest

from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.planner import plan
from reprobot.planning.releases import Release
from reprobot_core.errors import Fault
from reprobot_core.formats import dump, load
from reprobot_core.plan import Plan, Target
from reprobot_core.report import File, Report, Script

RELEASES = tuple(
    Release(version, date.fromisoformat(day))
    for version, day in {
        "2.1.2": "2023-12-14",
        "2.3.1": "2024-06-05",
        "2.4.1": "2024-09-04",
        "2.5.0": "2024-10-17",
        "2.5.1": "2024-10-29",
        "2.6.0": "2025-01-29",
        "2.7.0": "2025-04-23",
        "2.8.0": "2025-08-06",
        "2.10.0": "2026-01-21",
    }.items()
)
PLAIN = Script("x + 1")
COMPILED = replace(PLAIN, compiles=True)
GENERIC = Script("def first[T](items: list[T]): pass")
DEFAULTS = Defaults()


def planned(script=PLAIN, version="2.6.0", python="", day="", defaults=DEFAULTS, releases=RELEASES, **options):
    report = Report("runnable", (script,), version=version, python_version=python, date=day)
    return plan(report, defaults, Options(**options), releases)


def pythons(**given):
    return {target.name: target.python_version for target in planned(**given).targets}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"2.1.2": "", "2.6.0": "", "2.10.0": ""}),
        ({"python": "3.10"}, {"2.1.2": "3.10", "2.6.0": "3.10", "2.10.0": "3.10"}),
        ({"python": "3.9"}, {"2.1.2": "3.9", "2.6.0": "3.9", "2.10.0": "3.10"}),
        ({"python": "3.13"}, {"2.1.2": "3.11", "2.6.0": "3.13", "2.10.0": "3.13"}),
        ({"python": "3.7", "version": "2.1.2"}, {"2.1.2": "3.8", "2.10.0": "3.10"}),
        ({"python": "3.9", "python_version": "3.12"}, {"2.1.2": "3.12", "2.6.0": "3.12", "2.10.0": "3.12"}),
        ({"script": GENERIC}, {"2.3.1": "3.12", "2.6.0": "3.12", "2.10.0": "3.12"}),
        ({"script": GENERIC, "python": "3.10"}, {"2.3.1": "3.12", "2.6.0": "3.12", "2.10.0": "3.12"}),
        ({"script": replace(GENERIC, compiles=True)}, {"2.4.1": "3.12", "2.6.0": "3.12", "2.10.0": "3.12"}),
    ],
)
def test_picked_versions_get_the_reporters_python_or_the_nearest(given, expected):
    assert pythons(**given) == expected


def test_a_compiled_script_gets_a_python_that_dynamo_knows_except_on_the_reporters_release():
    assert planned(PLAIN, python="3.13").target("2.5.1").python_version == "3.13"
    assert planned(COMPILED, python="3.13").target("2.5.1").python_version == "3.12"
    assert planned(COMPILED, "2.5.1+cu124", "3.13").target("2.5.1").python_version == "3.13"


def test_bisection_gets_the_same_python_after_the_plan_is_stored():
    made = load(Plan, dump(planned(python="3.12")), "plan")
    assert "2.7.0" not in [target.name for target in made.targets]
    assert made.target("2.7.0") == Target("2.7.0", python_version="3.12")
    assert planned().target("2.7.0") == Target("2.7.0")


def test_bisection_leaves_out_releases_that_cannot_parse_the_script():
    assert planned(GENERIC).releases[0] == "2.3.1"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ""),
        ({"script": Script("match x:\n    case 1: pass")}, ""),
        ({"python_version": "3.10"}, "3.10"),
        ({"script": GENERIC}, "3.12"),
        ({"script": replace(PLAIN, files=(File("net.py", "type Shape = list[int]"),))}, "3.12"),
    ],
)
def test_named_versions_keep_their_python_unless_a_person_or_the_syntax_asks(given, expected):
    assert pythons(torch=("2.8.0",), python="3.13", version="nightly", day="2024-11-20", **given) == {"2.8.0": expected}


def test_existing_interpreters_and_a_fixed_list_are_left_alone():
    assert planned(GENERIC, pythons=("/a/python",)).targets == (Target("python1", "/a/python"),)
    assert pythons(python="3.13", defaults=Defaults(targets=(Target("2.8"),), pick_versions=False)) == {"2.8.0": ""}


@pytest.mark.parametrize(
    ("python", "cause"), [("3.11", "cannot parse"), ("3.7", "not a Python"), ("3.12.1", "not a Python")]
)
def test_an_impossible_python_is_refused(python, cause):
    with pytest.raises(Fault, match=cause):
        planned(GENERIC, python_version=python)


@pytest.mark.parametrize(
    ("version", "day", "expected"),
    [
        ("", "2025-03-01", ["2.1.2", "2.6.0", "2.7.0", "2.10.0"]),
        ("nightly", "2024-10-20", ["2.1.2", "2.5.0", "2.6.0", "2.10.0"]),
        ("2.6.0.dev20241115", "2024-11-15", ["2.1.2", "2.5.1", "2.6.0", "2.10.0"]),
        ("2.6.0a0+git1234567", "", ["2.1.2", "2.5.1", "2.6.0", "2.10.0"]),
        ("2.6.0a0+git1234567", "2025-05-01", ["2.1.2", "2.5.1", "2.6.0", "2.7.0", "2.8.0", "2.10.0"]),
        ("2.6.0+cu124", "2025-05-01", ["2.1.2", "2.6.0", "2.10.0"]),
        ("", "2026-06-01", ["2.6.0", "2.10.0"]),
        ("", "2019-01-01", ["2.6.0", "2.10.0"]),
    ],
)
def test_a_report_without_a_release_is_run_on_both_sides(version, day, expected):
    assert list(pythons(version=version, day=day)) == expected


def test_a_release_that_the_index_gives_no_date_for_can_be_the_later_side():
    releases = tuple(replace(each, date=None) if each.version == "2.7.0" else each for each in RELEASES)
    assert {"2.6.0", "2.7.0"} <= set(pythons(version="", day="2025-03-01", releases=releases))


def test_variables_go_on_top_of_each_scripts_own():
    report = Report("runnable", (replace(PLAIN, variables=(("A", "1"), ("B", "1"))), PLAIN))
    made = plan(report, DEFAULTS, Options(variables=(("B", "2"),)), RELEASES)
    assert [dict(script.variables) for script in made.report.scripts] == [{"A": "1", "B": "2"}, {"B": "2"}]
