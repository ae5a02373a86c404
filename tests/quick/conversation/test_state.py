from datetime import UTC, datetime
from pathlib import Path

import pytest

from reprobot.conversation.comment import RESERVE, Page, find
from reprobot.conversation.state import Entry, Notice, Ruling, Shown, Standing, State
from reprobot.github.records import Comment, User
from reprobot_core.errors import Fault

BOT = "github-actions[bot]"
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
# Later releases must read this file as it is, so never edit it.
FROZEN = (Path(__file__).parent / "frozen/version-1.md").read_text()


def found(body, by=BOT, issue=7):
    posted = find([Comment(id=1, user=User(login=by), body=body, created_at=NOON, updated_at=NOON)], BOT, issue)
    return posted and posted.page


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_version_1_comment_keeps_its_meaning(newline):
    assert found(FROZEN.replace("\n", newline)) == Page(
        State(
            issue=7,
            shown=Shown(ticket="7-ab", order=(NOON, 41), ended=("cpu", "cuda"), reported=("cpu",)),
            standing=Standing(
                ticket="7-ab",
                verdict="regression",
                causes=("inductor",),
                labels=("repro: regression",),
                meaning="m",
                control="2.9.1",
                tested=("2.8.0", "2.9.1"),
            ),
            notice=Notice(order=(NOON, 42), text="**Not run.**"),
            history=(
                Entry(ticket="7-ab", at=NOON, reason="opened", verdict="regression", url="https://gh.localhost/run"),
            ),
            ruling=Ruling(decision="bug", by="maintainer", added=("repro: fixed",), removed=("repro: regression",)),
            approved="c",
            spent=(NOON,),
            labelled=("repro: regression",),
            swept=NOON,
        ),
        "**Regression.**\n\nThe rest.",
    )


def test_the_marker_counts_only_at_the_start_of_the_bots_comment_on_its_own_issue():
    assert [found(FROZEN, by="reporter"), found(f"You said:\n{FROZEN}"), found(FROZEN, issue=8)] == [None] * 3


@pytest.mark.parametrize("result", ["", FROZEN.strip()])
def test_whatever_the_result_holds_comes_back_as_the_result(result):
    page = Page(State(issue=7), result)
    assert found(page.text) == page


def test_a_damaged_state_is_an_empty_one():
    assert found(FROZEN.replace("issue:7 ey", "issue:7 e")).state == State(issue=7)


def test_a_later_version_is_not_overwritten():
    with pytest.raises(Fault, match="a later reprobot"):
        found(FROZEN.replace("reprobot:1", "reprobot:2"))


def test_the_fullest_state_fits_its_reserve():
    state, labels = found(FROZEN).state, tuple(f"{number:050}" for number in range(30))
    entry = Entry(ticket="t" * 40, at=NOON, reason="r" * 102, verdict="expected-numerics", url="u" * 200)
    standing = state.standing.model_copy(update={"tested": ("2.10.10",) * 40, "labels": labels[:12]})
    ruling = Ruling(decision="bug", by="b" * 39, added=labels[:13], removed=labels[:13])
    fields = {
        "history": (entry,) * 8,
        "spent": (NOON,) * 40,
        "labelled": labels,
        "standing": standing,
        "ruling": ruling,
    }
    assert len(Page(state.model_copy(update=fields)).text) < RESERVE
