"""Finds output that the reporter quoted in a run's output, comparing numbers as numbers."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from reprobot_core.observation import Run
from reprobot_core.report import Script
from reprobot_core.text import plain

MOST_TOKENS = 400
_TOKEN = re.compile(
    r"(?P<number>(?<![\w.])[-+]?(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,4})?)|-?inf(?=j?\b)|nan(?=j\b)|[A-Za-z_]\w*|[\[\]]"
)
# Parts of a tensor's repr that change with the version or the device and are never the point.
_DECORATION = re.compile(
    r"grad_fn=<[^>\n]{0,200}>+|device='[\w:]+'|requires_grad=True|dtype=(?!torch)\w+|\btorch\.(?=\w)|\b(?:tensor|array|np\.\w+)(?=\()"
)
_VERSION = re.compile(r"\b\d{1,9}\.\d{1,9}\.\d[\w.+]*")
_ABOUT_A_VERSION = re.compile(r"^\W*(\w+ )?version\b|\b(?:python|cuda|numpy)\b", re.IGNORECASE)
_TIMING = re.compile(r"\d ?(ms|us|s|sec|seconds|it/s)\b|\btime\b|elapsed", re.IGNORECASE)
WARNING = re.compile(r"\b\w*Warning\b:|^\[W[ \d]")
LOG = re.compile(
    r"(?:\[rank\d+\]: ?)?(?:[VDIWE]\d{4} [\d:.]+ [^\]]*\]|\[\d{4}-\d\d-\d\d [\d:,.]+\]|(?:DEBUG|INFO|WARNING):)"
)
_ON_PURPOSE = re.compile(r"""float\(\s*['"][-+]?(nan|inf)|\b(?:torch|np|numpy|math)\.(nan|inf)\b""", re.IGNORECASE)
_VALUE_WORDS = re.compile(r"true|false|none|nan|-?inf|b?float\d+|u?int\d+|complex\d+|bool")


class Token(NamedTuple):
    text: str
    number: float | None = None

    @property
    def is_value(self) -> bool:
        return self.number is not None or bool(_VALUE_WORDS.fullmatch(self.text))

    @property
    def is_fraction(self) -> bool:
        return self.number is not None and math.isfinite(self.number) and not self.number.is_integer()


Line = list[Token]
Alike = Callable[[Token, Token], bool]


def tokens(text: str) -> Line:
    found = _TOKEN.finditer(_DECORATION.sub(" ", text))
    return [Token(token[0].lower(), float(token[0]) if token["number"] else None) for token in found]


def own_lines(text: Iterable[str]) -> list[str]:
    """What the script itself printed: no warnings, logs or tracebacks, and no versions or timings."""
    kept, skipping = [], False
    for line in text:
        if WARNING.search(line) or line.startswith("Traceback (most"):
            skipping = True
        elif not (skipping and line.startswith("  ")):
            skipping = False
            if not (LOG.match(line) or _TIMING.search(line)) and (bare := _without_version(line)).strip():
                kept.append(bare)
    return kept


def _without_version(line: str) -> str:
    """A result may share its line with `torch.__version__`."""
    bare = _VERSION.sub("", line)
    if bare == line:
        return "" if _ABOUT_A_VERSION.match(line) and "version" in line[:40].lower() else line
    return bare if any(token.is_value for token in tokens(bare)) and not _ABOUT_A_VERSION.search(bare) else ""


def lines(quoted: Iterable[str]) -> list[Line]:
    return [line for line in map(tokens, own_lines(plain("\n".join(quoted)).splitlines())) if line]


def printed_lines(run: Run) -> list[Line]:
    return lines([run.output])


def same(quoted: Token, seen: Token) -> bool:
    """Equal to the digits that were quoted. A short number such as 1.0 is exact: 0.99999994 may be the whole bug."""
    if quoted.number is None or seen.number is None:
        return quoted.text == seen.text
    # Newer numpy prints 65504 in float16 as 6.55e+04.
    if re.fullmatch(r"-?\d\.\d\d+e\+\d+", seen.text) and "e" not in quoted.text:
        return f"{quoted.number:.{seen.text.lstrip('-').index('e') - 2}e}" == seen.text
    mantissa, _, exponent = quoted.text.partition("e")
    decimals = len(mantissa.partition(".")[2])
    if quoted.number == seen.number or decimals < 3 or not (quoted.is_fraction or exponent):
        return quoted.number == seen.number
    last_digit = 10.0 ** min(int(exponent or 0) - decimals, 300)
    # Long numbers differ in their last digits from one processor to the next.
    long = min(len(quoted.text), len(seen.text)) >= 9
    return seen.number != 0 and math.isclose(quoted.number, seen.number, rel_tol=1e-5 * long, abs_tol=0.51 * last_digit)


def any_value(quoted: Token, seen: Token) -> bool:
    return (quoted.is_value and seen.is_value) or quoted.text == seen.text


def _any_fraction(quoted: Token, seen: Token) -> bool:
    return (quoted.is_fraction and seen.is_fraction) or same(quoted, seen)


def about(quoted: Token, seen: Token) -> bool:
    """Equal, had the reporter rounded."""
    if quoted.number is None or seen.number is None:
        return quoted.text == seen.text
    return math.isclose(
        quoted.number, seen.number, rel_tol=0.02, abs_tol=1e-3 * (quoted.is_fraction or seen.is_fraction)
    )


def near(quoted: Token, seen: Token) -> bool:
    """As two draws of one statistic are."""
    if quoted.number is None or seen.number is None or not (quoted.is_fraction or _is_tally(quoted)):
        return same(quoted, seen)
    return math.isclose(quoted.number, seen.number, rel_tol=0.1)


def _is_tally(token: Token) -> bool:
    return token.text.isdigit() and 100 <= int(token.text) < 10**7


def _ends(quoted: Line, stream: Line, alike: Alike, start: int = 0) -> Iterator[int]:
    """Where each occurrence ends. Bit n of `alive` says that the first n + 1 quoted tokens end here (shift-and).

    Equal tokens are compared once for all their places, which keeps a long run of zeros cheap.
    """
    quoted = quoted[:MOST_TOKENS]
    places: dict[Token, int] = {}
    for step, token in enumerate(quoted):
        places[token] = places.get(token, 0) | 1 << step
    alive = 0
    for at in range(start, len(stream)):
        waiting, alive = alive << 1 | 1, 0
        while waiting:
            token = quoted[waiting.bit_length() - 1]
            alive |= waiting & places[token] if alike(token, stream[at]) else 0
            waiting &= ~places[token]
        if alive.bit_length() == len(quoted):
            alive ^= 1 << (len(quoted) - 1)
            yield at + 1


def contains(quoted: list[Line], run: Run, alike: Callable[[Line], Alike] = lambda line: same) -> bool:
    """Every quoted line appears, each in a place of its own. Line breaks do not count: tensors wrap differently."""
    stream = [token for line in printed_lines(run) for token in line]
    position = 0
    for line in quoted:
        end = next(_ends(line, stream, alike(line), position), None)
        if end is None:
            return False
        position = end
    return bool(quoted)


def matches(script: Script, quoted: Iterable[str], run: Run, any_floats: bool = False) -> bool:
    """With `any_floats`, the numbers that an unseeded script draws may be any."""
    drawn = any_floats and script.random and not script.seeded
    return contains(lines(quoted), run, lambda line: _any_fraction if drawn else same)


def is_statistic(line: Line) -> bool:
    return sum(token.is_fraction for token in line) <= 4 and not any(token.text in "[]" for token in line)


def holds_draws(quoted: list[Line]) -> bool:
    return any(token.is_fraction and not is_statistic(line) for line in quoted for token in line)


def matches_by_landmarks(quoted: list[Line], run: Run) -> bool:
    """For an unseeded script: tensors may hold other draws, but statistics are near and truth values are the same."""

    def is_landmark(line: Line) -> bool:
        fixed = any(token.text in ("true", "false", "nan", "inf", "-inf") for token in line)
        return fixed or (is_statistic(line) and any(token.is_fraction for token in line))

    # Where nothing quoted is a draw, all of it must be as quoted.
    enough = any(map(is_landmark, quoted)) or not holds_draws(quoted)
    return enough and contains(
        quoted, run, lambda line: near if is_statistic(line) or _are_counts(line) else _any_fraction
    )


def _are_counts(line: Line) -> bool:
    """Such as a histogram, and not a shape."""
    is_shape = any(token.text in ("size", "shape", "stride") for token in line)
    return (
        not is_shape
        and all(token.number is None or token.number >= 1000 for token in line)
        and any(map(_is_tally, line))
    )


def count(quoted: list[Line], run: Run, alike: Alike = same) -> int:
    stream = [token for line in printed_lines(run) for token in line]
    return sum(1 for line in quoted[:50] for _ in _ends(line, stream, alike))


def is_far_from(expected: list[Line], run: Run) -> bool:
    """Values of the same form were printed, and rounding by the reporter does not explain the difference."""
    form = [[Token("0", 0) if token.is_value else token for token in line] for line in expected]
    return contains(form, run, lambda line: any_value) and not contains(expected, run, lambda line: about)


def has_rivals(expected: list[Line], run: Run) -> bool:
    """Beside the expected values, it printed others of the same form and type."""

    def same_type(quoted: Token, seen: Token) -> bool:
        if quoted.number is not None or seen.number is not None:
            return quoted.number is not None and seen.number is not None
        return any_value(quoted, seen)

    forms = {tuple(Token("0", 0) if token.number is not None else token for token in line) for line in expected}
    return count([list(form) for form in forms], run, same_type) > count(expected, run, about)


def planted(script: Script) -> set[str]:
    """Which of "nan" and "inf" the script puts into its inputs."""
    return {"".join(found).lower() for found in _ON_PURPOSE.findall(script.source)}
