from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot_core.predicate import quotes
from tests.support.runs import ran

digits = st.lists(st.sampled_from("012"), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, database=None)
@given(digits.map(lambda found: found[:4]), digits)
def test_every_occurrence_is_counted(quoted, printed):
    expected = sum(printed[at : at + len(quoted)] == quoted for at in range(len(printed)))
    assert quotes.count(quotes.lines([" ".join(quoted)]), ran(" ".join(printed))) == expected


def test_a_long_run_of_zeros_takes_a_few_comparisons_each():
    compared = []

    def alike(quoted, seen):
        compared.append(seen)
        return quoted == seen

    assert not quotes.contains(quotes.lines(["0., " * 300 + "1."]), ran("0., " * 1000), lambda line: alike)
    assert len(compared) <= 2000
