import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot_runner.sandboxes.replies import execution


def reply(events="", **changes):
    nothing = {"head": "", "cut": 0, "tail": ""}
    fields = {"kind": "result", "limit": "", "status": 0, "seconds": 0.5, "peak_mb": 1, "output": nothing}
    return json.dumps({**fields, "events": {**nothing, "head": events}, **changes}).encode()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"status": 137 << 8}, ("exited", 137, "")),
        ({"status": 11}, ("signalled", -11, "SIGSEGV")),
        ({"status": 40}, ("signalled", -40, "SIG40")),
        ({"status": 9, "limit": "timeout"}, ("timeout", -9, "")),
        ({"status": 1 << 8, "limit": "out-of-memory"}, ("out-of-memory", 1, "")),
    ],
)
def test_ends_are_told_apart(changes, expected):
    seen = execution(reply(**changes))
    assert (seen.end, seen.exit_code, seen.signal) == expected


@pytest.mark.parametrize("line", [b"", b"[]", reply(status="0"), reply(limit="x"), reply(seconds=float("nan"))])
def test_a_malformed_reply_is_refused(line):
    with pytest.raises(ValueError, match="validation error"):
        execution(line)


def test_interleaved_pieces_are_joined_and_the_rest_is_dropped():
    lines = ['2-0+{"a":', '3-0.{"b":2}', "noise", "2-0.1}", "4-0.[1]", "5-0." + "[" * 100_000, '6-0+{"unfinished":1}']
    assert execution(reply("\n".join(lines))).events == ({"b": 2}, {"a": 1})


def test_no_event_is_joined_across_the_cut():
    cut = {"head": '2-0+{"a":"start\n', "cut": 4000, "tail": '2-0.end"}\n2-1.{"b":1}\n'}
    assert execution(json.dumps({**json.loads(reply()), "events": cut}).encode()).events == ({"b": 1},)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["1-1", "2-1", "+", ".", "\n", "{", "}", '"a"', ":", "1", "[", "\\", "\0", "é"])))
def test_any_bytes_on_the_channel_give_only_objects(parts):
    events = execution(reply("".join(parts) + '\n9-9.{"last":1}\n')).events
    assert all(isinstance(event, dict) for event in events)
    assert events[-1] == {"last": 1}
