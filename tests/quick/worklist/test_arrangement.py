"""Where issues stand on the page, which of them are grouped, and what a row shows."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot.rendering.markdown import code, fence, fold
from reprobot.worklist import page
from reprobot.worklist.arrangement import arrange
from reprobot.worklist.evidence import evidence_of
from reprobot.worklist.strips import strip_of
from tests.support.worklist import NOW, fingerprint, row, write


def arranged(**rows):
    return arrange(rows.items())


@pytest.mark.parametrize(
    ("one", "section"),
    [
        (row("fixed"), "fixed"),
        (row("fixed", decision="bug"), "fixed"),
        (row("not-reproduced", decision="fixed"), "fixed"),
        (row("reproduced", decision="fixed"), "rest"),
        (row("fixed", disagreement="removed repro: fixed"), "rest"),
        (row("fixed", question="approval"), "maintainer"),
        (row("regression"), "regressions"),
        (row("regression", decision="wontfix"), "rest"),
        (row("inconclusive", question="symptom"), "maintainer"),
        (row("inconclusive", question="symptom", decision="expected"), "rest"),
        (row("inconclusive", question="symptom", decision="needs-repro"), "reporter"),
        (row(None, question="approval", decision="needs-repro"), "maintainer"),
        (row("inconclusive"), "rest"),
        (row("needs-repro"), "reporter"),
        (row("reproduced", decision="needs-repro", disagreement="said needs-repro"), "reporter"),
        (row("reproduced", decision="duplicate", original="#7"), "duplicates"),
        (row("error"), "rest"),
    ],
)
def test_an_issue_stands_where_its_next_step_is(one, section):
    assert arranged(a=one).sections == {section: ["a"]}


def test_the_regression_that_came_in_last_stands_first():
    found = arranged(
        early=row("regression", 1, ".xxxxxxx"),
        late_and_old=row("regression", 90, ".......x"),
        late=row("regression", 5, "x......x"),
        middle=row("regression", 2, ".....xxx"),
    )
    assert found.sections["regressions"] == ["late", "late_and_old", "middle", "early"]


def test_the_rest_starts_with_open_bugs():
    found = arranged(a=row("unsupported"), b=row("reproduced", decision="bug"), c=row("error"), d=row("reproduced", 99))
    assert found.sections["rest"] == ["d", "c", "a", "b"]


def test_a_chain_of_pairs_is_one_group_but_only_pairs_are_duplicates(tmp_path):
    rows = {
        "1": row("reproduced", fingerprint=fingerprint("A")),
        "2": row("fixed", fingerprint=fingerprint("A", "B")),
        "3": row("reproduced", fingerprint=fingerprint("B")),
        "4": row("reproduced", fingerprint=fingerprint("C", shows_on=("2.4.1",))),
        "5": row("reproduced", fingerprint=fingerprint("C", clean_on=("2.4.1",))),
    }
    found = arranged(**rows)
    assert [group.names for group in found.duplicates.groups] == [("1", "2", "3")]
    assert found.duplicates.groups[0].reason.startswith("Both raise `A`")
    assert found.sections == {"duplicates": ["1", "3"], "fixed": ["2"], "rest": ["4", "5"]}
    assert [issue["duplicates"] for issue in write(tmp_path, rows).values()] == [["2"], ["1", "3"], ["2"], [], []]


def test_duplicates_of_an_issue_that_is_not_on_the_page_are_grouped_without_it():
    marked = {name: row("reproduced", decision="duplicate", original="#9") for name in "12"}
    itself = row("reproduced", decision="duplicate", original="#3")
    found = arranged(**marked, **{"3": itself}).duplicates
    assert found.groups == [(("1", "2"), "A maintainer has named #9 as the original.")]
    assert (found.of("1"), found.of("3")) == (["2"], [])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sets(st.sampled_from("ABCD"), max_size=2), st.none() | st.integers(0, 9)), max_size=8))
def test_each_issue_has_one_place_and_each_pair_goes_both_ways(drawn):
    rows = {
        str(number): row(
            "reproduced",
            fingerprint=fingerprint(*sorted(errors)) if errors else None,
            original="" if original is None else f"#{original}",
        )
        for number, (errors, original) in enumerate(drawn)
    }
    found = arranged(**rows)
    assert sorted(name for names in found.sections.values() for name in names) == sorted(rows)
    pairs = {(name, other) for name in rows for other in found.duplicates.of(name)}
    assert pairs == {(other, name) for name, other in pairs}
    assert all(sum({*pair} <= {*group.names} for group in found.duplicates.groups) == 1 for pair in pairs)


def test_agreement_counts_only_verdicts_that_a_maintainer_has_had_a_say_on():
    found = arranged(
        a=row("reproduced", decision="bug"),
        b=row("fixed", disagreement="removed repro: fixed"),
        c=row("fixed"),
        d=row("error", decision="bug"),
        e=row("inconclusive", decision="bug"),
    )
    assert (found.judged, found.disputed) == (2, 1)


def test_a_long_strip_keeps_the_versions_at_which_the_outcome_changes():
    marks = strip_of(row("regression", strip="?.....xxxxx").versions)
    assert [(mark.label, mark.shape) for mark in marks] == [
        ("2.4", "unknown"),
        ("2.5", "clean"),
        ("2.9", "clean"),
        ("2.10", "reproduced"),
        ("2.14", "reproduced"),
    ]


def test_labels_are_short_but_tell_versions_apart():
    versions = ("2.8.0", "2.9.0", "2.9.1", "2.10.0.dev20251104", "main")
    labels = [mark.label for mark in strip_of([(version, "clean") for version in versions])]
    assert labels == ["2.8", "2.9.0", "2.9.1", "11-04", "main"]


@pytest.mark.parametrize(
    ("days", "age"), [(-3, "today"), (0.9, "today"), (1, "1 day"), (59, "59 days"), (60, "2 months"), (800, "2 years")]
)
def test_ages(days, age):
    assert page._age(NOW - timedelta(days), NOW) == age


def test_the_headline_is_the_first_paragraph_or_what_is_asked_for():
    fixed = evidence_of("**Fixed** (seen in 2.4; [what changed](https://gh.localhost/c)).\n\nMore.", is_request=False)
    assert fixed.headline == "<strong>Fixed</strong> (seen in 2.4)."
    assert 'href="https://gh.localhost/c"' in fixed.whole
    asked = evidence_of("**Thanks.**\n\n- A definition of `x`.", is_request=True)
    assert asked.headline == "<strong>Asked for:</strong> A definition of <code>x</code>."


def test_a_reporters_text_cannot_pass_for_a_regression_test():
    real = fold("Regression test", fence("def test(): ..."))
    assert evidence_of(real, is_request=False).has_test
    assert not evidence_of(f"{code(real)}\n\n{fence(real)}", is_request=False).has_test
