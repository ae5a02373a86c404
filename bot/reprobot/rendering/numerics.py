"""Writes what the float64 check found, in a sentence or two."""

from collections.abc import Iterator

from reprobot.judging.verdict import Verdict
from reprobot.rendering.markdown import code, sentence
from reprobot_core.numerics import Measurements, Pair, Side, Step, is_beyond_rounding, objection

_TF32_OFF = "`torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False`"
_CUDNN_TF32_OFF = "`torch.backends.cudnn.allow_tf32 = False`"
_EMULATE_CASTS = "`torch._inductor.config.emulate_precision_casts = True`"


def numerics(verdict: Verdict) -> Iterator[str]:
    measured = verdict.numerics
    if measured is None:
        return
    if verdict.name == "expected-numerics" and measured.widest is not None:
        yield _errors(measured.widest)
        if step := measured.widest.amplified:
            yield _amplifier(step)
        yield from _remedies(verdict, measured.widest)
        yield from _unchecked(verdict)
    elif finding := _not_rounding(measured):
        # The other figures are relative, and may be of another pair. The script's own gap comes first.
        widest = measured.widest
        gap = _gap(widest) if widest is not None and not measured.failure else ""
        yield finding if not gap or finding.startswith(f"{gap},") else f"{gap}. {finding}"


def figure(number: float) -> str:
    """Return a number with one significant digit, such as 5e-7 or 0.3."""
    mantissa, _, exponent = f"{number:.0e}".partition("e")
    return f"{float(f'{number:.0e}'):g}" if -2 <= int(exponent or 0) <= 2 else f"{mantissa}e{int(exponent)}"


def _named(side: Side) -> str:
    return code(side.name, 40)


def _gap(pair: Pair) -> str:
    return f"{_named(pair.left)} and {_named(pair.right)} differ by {figure(pair.gap)}"


def _placed(step: Step) -> str:
    return code(step.name, 60) + (f", line {step.line}," if step.line > 0 else "")


def _errors(pair: Pair) -> str:
    if pair.dtype == "float64":
        return f"{_gap(pair)}, which is float64's rounding."
    # A side that is exact, such as the script's own float64 result, has nothing to tell.
    sides = [side for side in (pair.left, pair.right) if side.error > 1e-12] or [pair.left]
    errors = " and ".join(f"{figure(side.error)} for {_named(side)}" for side in sides)
    source = f"TF32 in {_placed(pair.tf32).rstrip(',')}" if pair.tf32 else f"{pair.dtype} rounding"
    return f"Against float64, the relative error is {errors}, from {source}."


def _amplifier(step: Step) -> str:
    if step.nearest:
        why = f"; its {'divisor' if step.name == 'div' else 'input'} comes within {figure(step.nearest)} of zero"
    else:
        why = ", by cancellation" if step.name in ("sub", "rsub", "add", "sum", "mean") else ""
    return f"{_placed(step)} turns an error of {figure(step.inherited)} into {figure(step.error)}{why}."


def _remedies(verdict: Verdict, pair: Pair) -> Iterator[str]:
    base = verdict.matrix.showing[-1]
    without_tf32 = verdict.matrix.neighbour(base, tf32="off")
    emulated = verdict.matrix.neighbour(base, tweak="emulate-casts")
    if without_tf32 is not None and without_tf32.outcome == "clean":
        only_convolutions = base.run is not None and base.run.conditions.tf32_matmul is False
        yield f"{_CUDNN_TF32_OFF if only_convolutions else _TF32_OFF} removes the gap."
    elif pair.tf32 and without_tf32 is not None and without_tf32.outcome == "reproduced":
        yield "It shows with TF32 off too."
    if emulated is not None and emulated.outcome == "clean":
        yield f"{_EMULATE_CASTS} removes the gap."


def _unchecked(verdict: Verdict) -> Iterator[str]:
    others = {found.cell.script for found in verdict.cells if found.outcome == "reproduced" and found.cell.as_written}
    for index in sorted(others - {0}):
        yield f"**Script {index + 1} shows its symptom too**, and was not checked against float64."


def _not_rounding(measured: Measurements) -> str:
    if step := measured.wrong:
        if step.dtype == "tf32":
            how = f"is off by up to {figure(step.error)}"
            return f"{code(step.inside, 60)} uses TF32 internally: its {_placed(step)} {how}."
        how = (
            f"a relative error of up to {figure(step.error)} against float64, more than {step.dtype} rounding explains"
        )
        return f"{_placed(step)} is wrong on its own inputs{f': {how}' if step.error else ''}."
    if measured.failure:
        return f"It could not be checked against float64: {sentence(measured.failure, 200)}."
    objected = [pair for pair in measured.pairs if objection(pair)]
    return _objection(max(objected, key=lambda pair: (not pair.agree, pair.gap))) if objected else ""


def _objection(pair: Pair) -> str:
    why, both = objection(pair), f"{_named(pair.left)} and {_named(pair.right)}"
    if why == "persists":
        return f"{_gap(pair)}, and differ in float64 too."
    if why == "both-wrong":
        return f"{both} are both far from float64, by {figure(pair.left.error)} and {figure(pair.right.error)}."
    if why == "overflow" and pair.amplifier:
        return f"{_placed(pair.amplifier)} leaves the range of {pair.amplifier.dtype}."
    if why == "unstable-formula" and pair.amplifier:
        return f"Inside {code(pair.amplifier.inside, 60)}, {_amplifier(pair.amplifier)}"
    off = next(filter(is_beyond_rounding, (pair.left, pair.right)), None)
    if off is None or off.borrowed:
        return f"{_gap(pair)}, more than rounding explains."
    return f"Against float64, {_named(off)} has a relative error of {figure(off.error)}, more than rounding explains."
