import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reprobot_core.predicate.tokens import NON_FINITE, occurrences, occurs, same, tokenize

digits = st.lists(st.sampled_from("012"), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, database=None)
@given(digits.map(lambda found: found[:4]), digits)
def test_every_occurrence_is_found(quoted, printed):
    ends = [at + len(quoted) for at in range(len(printed)) if printed[at : at + len(quoted)] == quoted]
    assert list(occurrences(tokenize(" ".join(quoted)), tokenize(" ".join(printed)), same)) == ends


def test_a_long_run_of_zeros_takes_a_few_comparisons_each():
    compared = []

    def alike(quoted, seen):
        compared.append(seen)
        return quoted == seen

    assert not occurs(tokenize("0., " * 300 + "1."), tokenize("0., " * 1000), alike)
    assert len(compared) <= 2000


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("tensor([1., nan, -inf])", ["nan", "-inf"]),
        ("4 nan nan", ["nan", "nan"]),
        ("ours=inf theirs=2.5", ["inf"]),
        ("(1+nanj)", ["nan"]),
        ("has nan: False", []),
        ("nan count: 0", []),
        ("check: inf values are absent", []),
    ],
)
def test_the_word_nan_in_a_label_is_no_value(line, found):
    assert [token.text for token in tokenize(line) if token.text in NON_FINITE] == found
