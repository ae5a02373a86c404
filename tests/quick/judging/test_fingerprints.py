"""Which reports count as one bug."""

import random
import time
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from reprobot.judging import fingerprints
from reprobot.judging.fingerprints import Fingerprint, find_duplicates, fingerprint_of, why_same_bug
from reprobot.judging.judge import judge
from reprobot.judging.signatures import Signature, of_native_stack
from reprobot_core.follow_ups import CompilerStep, CrashStacks, Culprit
from reprobot_core.observation import CompilerEvent, Raised, Warned
from reprobot_core.report import Script
from reprobot_core.symptom import Symptom
from tests.support.runs import MESSAGE, bad, cell, error, matrix, ran

OLD, MIDDLE, NEW = "2.4.1", "2.8.0", "2.13.0"
FOLD = ("torch/nn/modules/module.py:_call_impl", "torch/fx/passes/folding.py:fold_views")


def printed(code, claim, run, shows=(OLD, NEW), clean=(), more=None, **found):
    """The fingerprint of a script whose second line is `code`."""
    runs = {**dict.fromkeys(shows, run), **dict.fromkeys(clean, ran("right")), **(more or {})}
    script = Script(f"import torch; import torch.nn.functional as F\n{code}\n", claim, compiles=bool(more))
    plan, results = matrix(runs, script)
    results = [replace(results[0], **found)]
    verdict = judge(plan, results)
    assert verdict.name in ("reproduced", "regression", "fixed")
    return fingerprint_of(plan, results, verdict)


def raising(message, code="run()", name="RuntimeError", wrapper=(), versions=None, **fields):
    error = Raised((name, "Exception"), message, (2,), **fields)
    if wrapper:
        said = f"backend='inductor' raised:\n{name}: {message}"
        error = replace(error, names=(*wrapper, "Exception"), message=said, behind=((name, message),))
    return printed(code, Symptom("exception", name, message), ran("", error, exit_code=1), **versions or {})


def crashing(code, signal="SIGSEGV", native=()):
    run = ran(end="signalled", signal=signal, stopped_at=2 + code.count("\n"), complete=False)
    return printed(code, Symptom("signal", signal), run, crash_stacks=CrashStacks(cell(NEW), (), native))


def breaking(reason, code="run()"):
    run = ran(compiler_events=(CompilerEvent("graph-break", 2, "run", reason),), compiled_frames=1)
    return printed(code, Symptom("graph-break"), run)


def warning(message, code="run()", clean=("2.3.1",)):
    run = ran(warnings=(Warned("UserWarning", message, 2),))
    return printed(code, Symptom("warning", "UserWarning", message), run, clean=clean)


def wrong(code, step=None, without="right"):
    claim = Symptom("output", actual=("wrong",), expected=("right",))
    culprit = step and Culprit(cell(NEW), CompilerStep(*step), ran("wrong"), ran(without))
    return printed(code, claim, ran("wrong"), culprit=culprit)


def internal(condition, file, line=10, tail=""):
    return raising(
        f'{condition} INTERNAL ASSERT FAILED at "/b{line}/aten/{file}":{line}, please report a bug to PyTorch. {tail}'
    )


def untraceable(name):
    return f"Unsupported function call\n  Explanation: Dynamo does not know how to trace the function `{name}`"


KERNEL = ("c10::impl::wrap_kernel in libtorch_cpu.so", "at::native::fold_out in libtorch_cpu.so")
LONG = "the fold was asked for more rows than its input could ever have"
SAME = {
    "a minimum for a maximum": lambda: tuple(
        wrong("run()", ("lowering", f"aten.cum{end}.default")) for end in ("min", "max")
    ),
    "the variables that a message prints": lambda: tuple(
        raising(f"the graph that was made has a node which is not functional, node={name}") for name in ("sine", "fill")
    ),
    "an error that the script catches and prints": lambda: (
        raising(LONG),
        printed("run()", Symptom("output", "RuntimeError", LONG, ("3",)), ran("3", error(message=LONG, caught=True))),
    ),
    "a name that starts like an unusual input": lambda: (
        wrong("torch.frac(x)"),
        wrong("with torch.inference_mode(): print((torch.frac(x) - y).abs().max())"),
    ),
    "numbers, shapes and quoted names": lambda: (
        raising("cannot fold 'fc1' of size [2, 3] along 1", "self.fc1 = layer", frames=FOLD),
        raising("cannot fold 'encoder.proj' of size [7] along 0", "m.encoder = layer", frames=FOLD[1:]),
    ),
    "a wrapper around one of them": lambda: (
        raising("tuple index out of range", name="IndexError", frames=FOLD),
        raising("tuple index out of range", name="IndexError", frames=FOLD, wrapper=("InductorError",)),
    ),
    "a bare assert inside torch": lambda: (
        raising("", name="AssertionError", frames=FOLD),
        raising("", "go()", name="AssertionError", frames=(*FOLD, "torch/__init__.py:_check")),
    ),
    "an internal assert on another line": lambda: (
        internal("dim == 2", "A.cpp", 10),
        internal("dim == 2", "A.cpp", 99),
    ),
    "a kernel without two dtypes": lambda: (
        raising("\"fold_cpu\" not implemented for 'Half'", "F.fold(x)"),
        raising("\"fold_cpu\" not implemented for 'BFloat16'", "model(x)"),
    ),
    "a short message from one operator": lambda: (
        raising("bad stride", "torch.nn.PixelShuffle(2)(x)"),
        raising("bad stride", "print(F.pixel_shuffle(torch.ones(1), 3))"),
    ),
    "a crash in a layer and in its function": lambda: (
        crashing("layer = torch.nn.PixelShuffle(9).to('cpu')\nlayer(x)"),
        crashing("torch.ops.aten.pixel_shuffle.default(x, 9)", "SIGABRT"),
    ),
    "a crash on showing the result": lambda: (crashing("y = torch.fold(x)\nprint(y)"), crashing("x.fold()")),
    "one native frame": lambda: (crashing("run()", native=KERNEL), crashing("y.backward()", native=KERNEL[1:])),
    "a native stack for only one": lambda: (crashing("run()", native=KERNEL), crashing("torch.fold(x)")),
    "a model around the layer": lambda: (
        crashing("net = torch.nn.Sequential(torch.nn.Fold(2), torch.nn.ReLU())\nnet(x)"),
        crashing("F.fold(x)"),
    ),
    "a graph break": lambda: (breaking(untraceable("zlib.crc32")), breaking(untraceable("zlib.crc32"), "go()")),
    "a warning": lambda: (warning("the fold of 3 views is not exact"), warning("the fold of 12 views is not exact")),
    "a lowering": lambda: (
        wrong("run()", ("lowering", "aten.fold.default")),
        wrong("go()", ("lowering", "aten.fold.default")),
    ),
    "the only operator of note": lambda: (wrong("print(torch.frac(torch.ones(2)))"), wrong("print(x.clone().frac())")),
}
DIFFERENT = {
    "a mode": lambda: (wrong("torch.fold(x, mode='nearest')"), wrong("torch.fold(x, mode='bicubic')")),
    "an everyday operator that computes": lambda: (wrong("torch.sin(x).max(0)"), wrong("torch.cat([torch.sin(x), y])")),
    "another frame": lambda: (
        raising("it went wrong", frames=FOLD),
        raising("it went wrong", frames=("torch/a.py:b",)),
    ),
    "another class": lambda: (
        raising("no such view", frames=FOLD),
        raising("no such view", name="KeyError", frames=FOLD),
    ),
    "another message": lambda: (raising("no such view", frames=FOLD), raising("too many views", frames=FOLD)),
    "another condition": lambda: (internal("dim == 2", "A.cpp"), internal("numel > 0", "A.cpp")),
    "another file": lambda: (internal("dim == 2", "A.cpp"), internal("dim == 2", "B.cpp")),
    "an assert that is always false": lambda: (
        internal("false", "A.cpp", tail="odd layout"),
        internal("false", "A.cpp", tail="odd device"),
    ),
    "an operator that one frame names": lambda: (
        raising("cannot export 'aten::fold' yet", "fold = 1", frames=FOLD),
        raising("cannot export 'aten::roll' yet", "roll = 1", frames=FOLD),
    ),
    "a type that one frame names": lambda: (
        raising("cannot export a 'deque' yet", frames=FOLD),
        raising("cannot export a 'frozenset' yet", frames=FOLD),
    ),
    "the operator that the compiler was tracing": lambda: (
        raising("the meta kernel returned a result with the wrong strides\n  target: aten.fold.default"),
        raising("the meta kernel returned a result with the wrong strides\n  target: aten.roll.default"),
    ),
    "the types that a builtin was given": lambda: (
        breaking("Failed to trace\n  Explanation: no builtin `getattr` with argument types ['deque', 'str']"),
        breaking("Failed to trace\n  Explanation: no builtin `getattr` with argument types ['range', 'str']"),
    ),
    "another kernel": lambda: (
        raising("\"fold_cpu\" not implemented for 'Half'"),
        raising("\"sort_cpu\" not implemented for 'Half'"),
    ),
    "another operator": lambda: (raising("bad stride", "torch.fold(x)"), raising("bad stride", "torch.roll(x)")),
    "the operator that makes a shared check": lambda: (
        raising("value cannot be converted to type double without overflow", "torch.fold(x)"),
        raising("value cannot be converted to type double without overflow", "torch.roll(x)"),
    ),
    "another crashing operator": lambda: (crashing("torch.fold(x)"), crashing("torch.roll(x)")),
    "a division and a bad access": lambda: (crashing("torch.fold(x)"), crashing("torch.fold(x)", "SIGFPE")),
    "another untraceable function": lambda: (breaking(untraceable("zlib.crc32")), breaking(untraceable("os.getpid"))),
    "another kind of input": lambda: (wrong("torch.frac(x.half())"), wrong("torch.frac(torch.tensor(float('inf')))")),
}
NONE = {
    "an operator that only builds the input": lambda: wrong("torch.sum(torch.linspace(0, 1, 9))"),
    "the script's assert": lambda: raising("", name="AssertionError", own=True),
    "values that are not close": lambda: raising(
        "Tensor-likes are not close!",
        name="AssertionError",
        own=True,
        frames=("torch/testing/_comparison.py:assert_close",),
    ),
    "a wrapper with nothing behind it": lambda: raising(
        "", name="BackendCompilerFailed", frames=("torch/_dynamo/eval_frame.py:compile_wrapper",)
    ),
    "shapes that do not fit": lambda: raising(
        "mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)",
        "F.bilinear(x)",
        frames=("torch/nn/modules/rnn.py:forward",),
    ),
    "a warning that every version gives": lambda: warning("the fold of 3 views is not exact", clean=()),
    "a crash in the dispatcher": lambda: crashing("y.backward()", native=KERNEL[:1]),
    "a crash on copying a broken tensor": lambda: crashing(
        "print(y)", native=("at::native::copy_ in libtorch_cpu.so",)
    ),
    "a break by design": lambda: breaking("Unsupported Tensor.item() call with capture_scalar_outputs=False"),
    "wrong values from several operators": lambda: wrong("torch.frac(x).cumsum(0)"),
    "a lowering that any graph has": lambda: wrong("run()", ("lowering", "aten.add.Tensor")),
    "a lowering that the runs do not bear out": lambda: wrong("run()", ("lowering", "aten.fold.default"), "wrong"),
}


@pytest.mark.parametrize("case", SAME)
def test_one_bug_is_known_despite(case):
    one, other = SAME[case]()
    assert why_same_bug(one, other).startswith("Both ")
    assert why_same_bug(other, one).endswith(f"on torch {OLD} and {NEW}.")


@pytest.mark.parametrize("case", DIFFERENT)
def test_two_bugs_are_told_apart_by(case):
    assert why_same_bug(*DIFFERENT[case]()) == ""


@pytest.mark.parametrize("case", NONE)
def test_what_many_bugs_do_is_no_signature(case):
    assert NONE[case]() is None


def on(shows, clean=()):
    return raising("no such view", frames=FOLD, versions={"shows": shows, "clean": clean})


def test_a_version_that_tells_them_apart_rules_out_a_match():
    assert not why_same_bug(on([OLD, NEW]), on([OLD], [NEW]))
    assert not why_same_bug(on([NEW], [OLD]), on([OLD, NEW]))


def test_versions_that_only_one_ran_on_do_not_count():
    reason = "Both raise `RuntimeError: no such view` in `torch/fx/passes/folding.py:fold_views`, on torch 2.8.0."
    assert why_same_bug(on([OLD, MIDDLE]), on([MIDDLE], [NEW])) == reason
    assert why_same_bug(on([OLD], [MIDDLE]), on([NEW], [MIDDLE])).endswith("though no version was seen to show both.")


def test_an_everyday_error_counts_once_another_version_runs_the_script():
    message, frames = "mat1 and mat2 must have the same dtype", ("torch/nn/modules/transformer.py:forward",)
    assert raising(message, frames=frames) is None
    assert raising(message, frames=frames, versions={"shows": [OLD], "clean": [NEW]})


@pytest.mark.parametrize("piece", ["_", ":a_", "'", "<", "[(", "/a", " in ", "😀", "\ud800", "at::native::A::"])
def test_hostile_runs_give_a_short_fingerprint_quickly(piece):
    text, start = piece * 100_000, time.process_time()
    error = Raised(("RuntimeError",), f"{MESSAGE} {text}"[:4000], (2,), frames=(text,) * 20 + (f"a/b.py:{text}",))
    raised = printed("torch.fold(x)", Symptom("exception", "RuntimeError", MESSAGE), ran("", error, exit_code=1))
    for fingerprint in (raised, crashing("torch.fold(x)", native=(text,) * 20)):
        assert len(TypeAdapter(Fingerprint).dump_json(fingerprint)) < 1000
    assert time.process_time() - start < 2


def test_a_librarys_versions_are_not_torchs():
    assert not why_same_bug(on([OLD]), replace(on([OLD]), subject="einops"))


def test_a_report_that_does_not_reproduce_has_no_fingerprint():
    plan, results = matrix({OLD: ran(), NEW: ran()})
    assert fingerprint_of(plan, results, judge(plan, results)) is None


def test_a_bug_that_was_seen_has_a_fingerprint_even_if_its_fix_is_in_doubt():
    plan, results = matrix({OLD: bad(), NEW: ran("", error("ValueError", "please pass a stride"), exit_code=1)})
    verdict = judge(plan, results)
    assert (verdict.name, fingerprint_of(plan, results, verdict).shows_on) == ("inconclusive", (OLD,))


def test_a_fingerprint_survives_json():
    adapter, fingerprint = TypeAdapter(Fingerprint), on([OLD], [NEW])
    assert adapter.validate_json(adapter.dump_json(fingerprint)) == fingerprint


def test_matches_among_many_are_those_of_comparing_all_pairs_at_a_fraction_of_the_comparisons(monkeypatch):
    draw = random.Random(0)
    many = {}
    for name in range(300):
        keys, versions = draw.sample(range(400), 2), draw.sample([OLD, MIDDLE, NEW], 2)
        many[name] = Fingerprint(tuple(Signature(str(key), "fail") for key in keys), (versions[0],), (versions[1],))
    every = {a: {b: why for b in many if a != b and (why := why_same_bug(many[a], many[b]))} for a in many}
    compared = []
    monkeypatch.setattr(fingerprints, "why_same_bug", lambda *two: compared.append(two) or why_same_bug(*two))
    assert find_duplicates(many) == {name: found for name, found in every.items() if found}
    assert 100 < len(compared) < 1500


def test_neither_a_signal_handler_nor_a_generated_kernel_is_a_signature():
    handled = ("abort in libc.so.6", "gmp_abort_handler in gmpy2.so")
    assert not list(of_native_stack("SIGABRT", (*handled, "kernel in c7.so", "dynamo_eval in libtorch_python.so")))
    (found,) = of_native_stack("SIGABRT", (*handled, "at::native::pixel_shuffle_cpu in libtorch_cpu.so"))
    assert "pixel_shuffle" in found.text


def test_a_failed_check_of_strides_goes_by_the_operator_that_it_names():
    said = "expected size 4==4, stride 1==4 at dim=0; expected size 4==4, stride 4==1 at dim=1\nError in op: {}"
    fold, again, roll = (raising(said.format(f"torch.ops.aten.{name}.default")) for name in ("fold", "fold", "roll"))
    assert (bool(why_same_bug(fold, again)), why_same_bug(fold, roll)) == (True, "")


def test_a_signature_holds_no_path_of_the_runner():
    (found,) = breaking("skip function checksum in file /srv/runner/cache/lib/zipping.py").signatures
    assert found.text.endswith("in file .../zipping.py`")
