import pytest
from reprobot_core.finiteness import non_finite_in


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("tensor([1., nan, -inf])", ["nan", "inf"]),
        ("4 nan nan", ["nan", "nan"]),
        ("rows: [ 1.e+03 inf  2. ]", ["inf"]),
        ("ours=inf theirs=2.5", ["inf"]),
        ("(1+nanj)", ["nan"]),
        ("has nan: False", []),
        ("nan count: 0", []),
        ("found 0 nan", []),
        ("check: inf values are absent", []),
    ],
)
def test_only_values_count(line, found):
    assert non_finite_in(line) == found
