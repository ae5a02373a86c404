import sys

import pytest

from reprobot_core.errors import Fault
from reprobot_runner.investigations.shrinking import Shrinker

SCRIPT = """
import json
import math

SETTINGS = {"parts": 0, "size": 4096}

def unused(x):
    return json.dumps(x)

def share(total, parts, verbose=False):
    scaled = abs(total) * 2 + math.floor(0.5)
    if verbose:
        print(scaled)
    return scaled // parts

def main():
    for step in range(3):
        with open(__file__ if False else "/dev/null") as file:
            result = share(SETTINGS["size"] + step, SETTINGS["parts"])
    print(result)

main()
"""


def divides_by_zero(source):
    try:
        exec(source, {"__file__": "", "print": lambda *_: None})
    except Exception as error:
        return isinstance(error, ZeroDivisionError)
    return False


def test_it_shrinks_to_the_failing_expression():
    shrinker = Shrinker(SCRIPT, divides_by_zero, lambda source: ())
    shrinker.shrink()
    assert divides_by_zero(shrinker.best)
    assert len(shrinker.best.splitlines()) == 1


def test_the_best_so_far_survives_an_interruption_and_no_question_is_asked_twice():
    asked = []

    def impatient(source):
        asked.append(source)
        if len(asked) > 15:
            raise TimeoutError
        return divides_by_zero(source)

    shrinker = Shrinker(SCRIPT, impatient, lambda source: ())
    with pytest.raises(TimeoutError):
        shrinker.shrink()
    assert divides_by_zero(shrinker.best)
    assert len(shrinker.best) < len(SCRIPT)
    assert len(set(asked)) == len(asked)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python has t-strings")
def test_syntax_that_is_newer_than_the_hosts_python_is_declined():
    with pytest.raises(Fault, match=r"Line 2 has syntax.*newer Python"):
        Shrinker("x = 1\nprint(t'{x}')", lambda _: True, lambda _: ())
