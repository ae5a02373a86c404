import pytest

from reprobot_core.observation import Comparison, Conditions, Printed
from reprobot_core.symptom import Symptom
from tests.support.runs import error, outcome, ran


def compared(how, agree, gap, output="", *raised):
    return ran(output, *raised, comparisons=(Comparison(2, "a", "b", how, agree, gap),))


@pytest.mark.parametrize(
    ("quoted", "printed", "same"),
    [
        (
            "tensor([2., 3.], grad_fn=<MulBackward0>)",
            "tensor([2.0000,\n  3.0000], device='cuda:0', grad_fn=<Mul>)",
            True,
        ),
        ("tensor([2., 3.], grad_fn=<MulBackward0>)", "tensor([2., 3.])", False),
        ("tensor([2., 3.])", "tensor([2., 3.], dtype=torch.float64)", False),
        ("loss 1.2346", "loss 1.23458", True),
        ("1e-05", "0.00001", True),
        ("0.123456791", "0.123456784", True),
        ("0.99999994", "1.0", False),
        ("1.0", "0.99999994", False),
        ("[4, 4]", "[4, 4, 4]", False),
        ("7", "lib/a.py:7: UserWarning: careful\n  use(7)\n8", False),
        ("torch.float32", "torch.float16", False),
    ],
)
def test_numbers_compare_as_numbers(quoted, printed, same):
    assert outcome(Symptom("output", actual=(quoted,)), ran(printed)) == ("reproduced" if same else "inconclusive")


def test_versions_and_timings_in_the_quote_do_not_count():
    symptom = Symptom("output", actual=("2.3.1+cpu", "took 0.52 s", "total 9"))
    assert outcome(symptom, ran("2.13.0\ntook 0.11 s\ntotal 9")) == "reproduced"


def test_the_good_value_is_clean_unless_a_control_prints_it_anyway():
    symptom = Symptom("output", actual=("[0, 5]",), expected=("[5, 5]",))
    assert outcome(symptom, ran("[5, 5]")) == "clean"
    assert outcome(symptom, ran("[5, 5]\n[0, 5]")) == "reproduced"
    assert outcome(symptom, ran("[5, 5]\n[9, 5]"), reproducing=ran("[5, 5]\n[0, 5]")) == "inconclusive"


def test_with_only_a_good_value_quoted_another_of_its_form_is_the_symptom():
    symptom = Symptom("output", expected=("[0.33, 0.67]",))
    assert outcome(symptom, ran("[0.0, 1.0]")) == "reproduced"
    assert outcome(symptom, ran("[0.3333, 0.6667]")) == "inconclusive"


def test_an_unseeded_statistic_need_only_be_near():
    symptom, drawn = Symptom("output", actual=("share of ties: 0.312",)), {"random": True}
    assert outcome(symptom, ran("share of ties: 0.305"), drawn) == "reproduced"
    assert outcome(symptom, ran("share of ties: 0.002"), drawn) == "inconclusive"
    assert outcome(symptom, ran("share of ties: 0.305")) == "inconclusive"
    assert outcome(Symptom("output", actual=("[0.31, 0.52]",)), ran("[0.31, 0.53]"), drawn) == "inconclusive"


@pytest.mark.parametrize(
    ("printed", "steady", "expected"),
    [
        ("top 3.5, step 4", True, "clean"),
        ("top 3.5, step 4", False, "inconclusive"),
        ("top nan, step 4", True, "inconclusive"),
        ("top 9e12, step 4", True, "inconclusive"),
        ("top 1.5001, step 4", True, "reproduced"),
    ],
)
def test_a_changed_value_is_clean_only_if_steady_and_no_worse(printed, steady, expected):
    reported = "top 1.5, step 4"
    context = {"reproducing": ran(reported), "repeats": () if steady else (ran("top 7, step 4"),)}
    assert outcome(Symptom("output", actual=(reported,)), ran(printed), **context) == expected


@pytest.mark.parametrize(
    ("quoted", "run", "expected"),
    [
        ((), compared("printed", False, 3.0), "reproduced"),
        ((), compared("printed", True, 0.0), "clean"),
        (("max diff 4e-7",), compared("subtracted", True, 6e-7), "reproduced"),
        (("max diff 4e-7",), compared("subtracted", True, 0.0), "clean"),
        (("max diff 12.5",), compared("subtracted", False, 3e-5), "clean"),
        (("max diff 12.5",), compared("checked", False, 3e-5), "inconclusive"),
        ((), compared("checked", True, 0.0, "", error("AssertionError", "bug is gone", own=True)), "clean"),
    ],
)
def test_two_sides(quoted, run, expected):
    assert outcome(Symptom("output", actual=quoted, disagreement=True), run) == expected


def test_a_compiled_result_is_held_against_compile_off_if_both_drew_the_same_numbers():
    def printing(head, generator=1):
        return ran(
            "", printed=(Printed(2, "y", "float32[2]", head, sum(head)),), conditions=Conditions(generator=generator)
        )

    symptom, eager = Symptom("output", disagreement=True), printing((1.0, 2.0))
    assert outcome(symptom, printing((1.0, 5.0)), uncompiled=eager) == "reproduced"
    assert outcome(symptom, printing((1.0, 2.0)), uncompiled=eager) == "clean"
    assert outcome(symptom, printing((1.0, 5.0), generator=2), uncompiled=eager) == "inconclusive"


def test_nan():
    symptom = Symptom("non-finite", "nan")
    assert outcome(symptom, ran("tensor([1., nan])")) == "reproduced"
    assert outcome(symptom, ran("True", printed=(Printed(2, "y", "float32[9]", nan=True),))) == "reproduced"
    assert outcome(symptom, ran("has nan: False", printed=(Printed(2, "y", "float32[9]"),))) == "clean"
    assert outcome(symptom, ran("[inf]", printed=(Printed(2, "y", "float32[1]", inf=True),))) == "inconclusive"
    assert outcome(symptom, ran("done")) == "inconclusive"


def test_a_nan_that_the_script_puts_in_is_not_the_symptom():
    symptom = Symptom("non-finite", "nan", actual=("[nan, 1.]", "[nan, nan]"))
    planted, reproducing = {"plants": ("nan",)}, ran("[nan, 1.]\n[nan, nan]")
    assert outcome(symptom, reproducing, planted, siblings=(ran("[nan, 1.]\n[0., 1.]"),)) == "reproduced"
    assert outcome(symptom, ran("[nan, 1.]\n[0., 1.]"), planted) == "inconclusive"
    assert outcome(symptom, ran("[nan, 1.]\n[0., 1.]"), planted, reproducing=reproducing) == "clean"


def test_a_warning():
    symptom = Symptom("warning", "UserWarning", "fold is slow for strided views and will be removed")
    assert (
        outcome(symptom, ran("a.py:3: UserWarning: fold is slow for strided views and will be removed")) == "reproduced"
    )
    assert outcome(symptom, ran("a.py:3: UserWarning: fold is slow for strided inputs")) == "inconclusive"
    assert outcome(symptom, ran("a.py:3: UserWarning: numpy is old")) == "clean"


def test_a_script_that_speaks_only_of_faults_is_clean_when_it_falls_silent():
    symptom, reproducing = Symptom("output", actual=("bad at 7",)), ran("bad at 7", reached=(1, 2, 3, 4))
    context = {"reproducing": reproducing}
    assert outcome(symptom, ran("", reached=(1, 2, 4)), **context) == "clean"


def test_a_stray_word_of_the_report_does_not_outweigh_sides_that_agree():
    symptom = Symptom("output", actual=("torch.int8",), disagreement=True)
    assert outcome(symptom, compared("printed", True, 0.0, "tensor(1, dtype=torch.int8)")) == "clean"


def test_nan_in_a_complex_number():
    assert outcome(Symptom("non-finite", "nan"), ran("[(2+nanj)]")) == "reproduced"


def test_a_count_is_not_the_reported_gap():
    symptom = Symptom("output", actual=("rows that differ: 12", "diff in 9 places"), disagreement=True)
    assert outcome(symptom, compared("checked", False, 1e-7)) == "reproduced"


def test_sides_that_the_script_prints_count_although_the_report_never_says_so():
    symptom, apart = Symptom("output"), compared("printed", False, 3.0)
    assert outcome(symptom, apart) == "reproduced"
    assert outcome(symptom, compared("printed", True, 0.0), reproducing=apart) == "clean"
    assert outcome(symptom, compared("printed", True, 0.0)) == "inconclusive"


@pytest.mark.parametrize(
    ("printed", "expected", "result"),
    [
        ("0.21", (), "clean"),
        ("0.75", (), "reproduced"),
        ("0.68", ("0.68",), "clean"),
        ("0.332", ("0.33",), "clean"),
        ("0.21", ("0.33",), "inconclusive"),
    ],
)
def test_an_unseeded_statistic_must_move_far_to_be_clean(printed, expected, result):
    context = {"reproducing": ran("0.79")}
    symptom = Symptom("output", actual=("0.801",), expected=expected)
    assert outcome(symptom, ran(printed), {"random": True}, **context) == result


def test_a_nan_that_turned_into_another_wrong_value_is_not_clean():
    symptom = Symptom("non-finite", "nan", expected=("2.5",))
    assert (outcome(symptom, ran("0.0")), outcome(symptom, ran("2.5001"))) == ("inconclusive", "clean")


def test_a_warning_quoted_within_a_paragraph():
    warning = "fold is slow for strided views on this device."
    symptom = Symptom("warning", "UserWarning", f'{warning}" Nobody on my team knows what that means or how to stop it')
    assert outcome(symptom, ran(f"a.py:3: UserWarning: {warning}")) == "reproduced"


def test_a_script_that_compares_prints_the_good_value_in_every_run():
    symptom = Symptom("output", expected=("1",), disagreement=True)
    assert outcome(symptom, ran("1\n3")) == "inconclusive"


@pytest.mark.parametrize(
    ("reported", "printed"),
    [
        ("kind Adam", "kind AdamW"),
        ("[1, 2]", "[1, 2, 3]"),
    ],
)
def test_other_ways_for_a_value_to_change(reported, printed):
    context = {"reproducing": ran(reported)}
    assert outcome(Symptom("output", actual=(reported,)), ran(printed), **context) == "clean"


def test_a_printed_error_that_is_gone():
    reproducing = ran("3 ok\n4 -> refused", error(caught=True))
    symptom = Symptom("output", actual=("3 ok", "4 -> refused"))
    assert (
        outcome(
            symptom,
            ran("3 ok\n4 ok"),
            reproducing=reproducing,
        )
        == "clean"
    )


def test_a_gap_that_is_quoted_with_no_label():
    symptom = Symptom("output", actual=("tensor(3.0e-08)",), disagreement=True)
    assert outcome(symptom, compared("subtracted", True, 6e-8)) == "reproduced"
    assert outcome(symptom, compared("subtracted", True, 0.0)) == "clean"


def test_a_script_that_checks_itself():
    by_word, by_status = Symptom("output", alarms=("FAIL",)), Symptom("output", status=3)
    assert (outcome(by_word, ran("FAIL: 2")), outcome(by_word, ran("PASS"))) == ("reproduced", "clean")
    assert [outcome(by_status, ran(exit_code=code)) for code in (3, 0, 1)] == ["reproduced", "clean", "inconclusive"]


def test_an_address_differs_between_any_two_runs():
    one, other = (ran("", printed=(Printed(2, "x.data_ptr()", "int[]", (at,), at),)) for at in (9e13, 8e13))
    assert outcome(Symptom("output"), one, uncompiled=other) == "inconclusive"


@pytest.mark.parametrize(
    ("printed", "expected"),
    [("a torch.int8\nb torch.int8", "clean"), ("a torch.int8\nb torch.int64", "inconclusive")],
)
def test_the_good_value_beside_another_of_its_form_tells_nothing(printed, expected):
    assert outcome(Symptom("output", expected=("torch.int8",)), ran(printed)) == expected


@pytest.mark.parametrize(
    ("wanted", "message", "expected"),
    [
        ("Exception", "rows must be even", "clean"),
        ("Exception", "fold() got an unexpected keyword argument", "other-error"),
        ("", "rows must be even", "other-error"),
    ],
)
def test_a_wrong_value_may_become_the_error_that_the_report_asks_for(wanted, message, expected):
    assert outcome(Symptom("output", actual=("[1]",), wanted=wanted), ran("", error(message=message))) == expected


def test_half_a_cure_is_not_clean():
    context = {"reproducing": ran("a 0\nb 0")}
    symptom = Symptom("output", actual=("a 0", "b 0"))
    assert outcome(symptom, ran("a 5\nb 0"), **context) == "clean"
    assert outcome(symptom, ran("a 5\nb 7"), siblings=(ran("a 5\nb 0"),), **context) == "clean"
    told = Symptom("output", actual=("a 0", "b 0"), expected=("a 5", "b 7"))
    assert outcome(told, ran("a 5\nb 0"), **context) == "inconclusive"


@pytest.mark.parametrize(("printed", "expected"), [("2.13.0+cpu 0.5", "reproduced"), ("2.13.0 0.25", "inconclusive")])
def test_a_result_beside_the_version(printed, expected):
    assert outcome(Symptom("output", actual=("2.6.0 0.5",)), ran(printed)) == expected


@pytest.mark.parametrize(("right", "expected"), [("want", "inconclusive"), ("0", "reproduced")])
def test_an_assert_that_pins_the_bug_fails_once_the_sides_agree(right, expected):
    failed = error("AssertionError", "gone", own=True)
    run = ran("3.5 3.5", failed, comparisons=(Comparison(2, "got", right, "checked", True),))
    assert outcome(Symptom("output", actual=("3.5 1.5",)), run) == expected


@pytest.mark.parametrize(("printed", "expected"), [("31.75\n31.75", "clean"), ("31.75\n31.62", "reproduced")])
def test_two_unseeded_results_near_the_quoted_ones_must_also_differ(printed, expected):
    symptom = Symptom("output", actual=("31.42", "31.37"), disagreement=True)
    run = compared("printed", expected == "clean", 0.13 * (expected != "clean"), printed)
    assert outcome(symptom, run, {"random": True}) == expected


def test_a_log():
    entry = "V0101 10:00:00.5 77 torch/a.py:{}] [0/1] [__guards] the guard on the stride of x failed"
    symptom, there = Symptom("log", actual=(entry.format(1),)), ran(entry.format(2))
    assert outcome(symptom, there) == "reproduced"
    assert outcome(symptom, ran()) == "inconclusive"
    assert outcome(symptom, ran(), reproducing=there) == "clean"


def test_a_gap_that_has_not_shrunk_is_no_cure():
    symptom, known = Symptom("output", actual=("error 0.25",)), ran("error 0.25")
    assert outcome(symptom, ran("error 0.75"), reproducing=known) == "inconclusive"
    assert outcome(symptom, ran("error 0.0"), reproducing=known) == "clean"


@pytest.mark.parametrize(
    ("check", "basis", "expected"),
    [("True", "output", "reproduced"), ("False", "output", "clean"), ("True", "title", "clean")],
)
def test_a_check_that_passed_in_all_the_pasted_output_does_not_clear_the_gap(check, basis, expected):
    claim = Symptom("output", actual=(f"{check} tensor([3e-7, -1e-7])",), disagreement=True, basis=basis)
    sides = tuple(Comparison(2, "a", "b", how, True, 2e-7, scale=1.0) for how in ("checked", "subtracted"))
    assert outcome(claim, ran("True tensor([2e-7, 0.])", comparisons=sides), {"random": True}) == expected


def test_sides_that_agree_only_because_both_are_tiny_stay_in_doubt_beside_a_reproducing_run():
    claim = Symptom("output", actual=("0.0",), disagreement=True, basis="prose")
    run = ran("0.0\n1e-20", comparisons=(Comparison(2, "a", "b", "printed", True, 1e-20, scale=1e-20),))
    assert outcome(claim, run, reproducing=run) == "reproduced"


@pytest.mark.parametrize(("depth", "expected"), [(0, "clean"), (3, "inconclusive")])
def test_equal_tensors_do_not_clear_a_run_that_prints_other_counts_than_compile_off(depth, expected):
    tensor = (Printed(2, "a", "float32[1]", (1.0,), 1.0),)
    run, off = (ran(f"tensor([1.]) depth {count}", printed=tensor) for count in (depth, 0))
    assert outcome(Symptom("output", disagreement=True), run, {"compiles": False}, uncompiled=off) == expected


def test_an_assert_that_did_not_fail_for_the_reporter_is_not_their_wrong_value():
    run = compared("printed", True, 0.0, "eager [2.]\ncompiled [2.]", error("AssertionError", "", 3, own=True))
    claim = Symptom("output", actual=("eager [2.]", "compiled [inf]"), disagreement=True)
    assert outcome(claim, run) == "inconclusive"
