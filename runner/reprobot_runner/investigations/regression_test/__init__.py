"""Turns the script into a test, and keeps it once it has failed where the symptom shows and passed where it is gone."""

from itertools import islice

from reprobot_core.follow_ups import RegressionTest
from reprobot_core.observation import Run
from reprobot_core.predicate.messages import category, class_of
from reprobot_core.report import Script
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.regression_test.assertions import RunPair, drafts
from reprobot_runner.investigations.regression_test.layout import as_script, as_test_file

_MOST_DRAFTS = 3


def investigate(runner: CellRunner) -> None:
    script, change = runner.plan.report.scripts[0], runner.matrix.change
    if change is None or script.test_command or script.files or script.oldest_python or script.ranks > 1:
        return
    bad, good = sorted((change.before, change.after), key=lambda found: found.outcome == "clean")
    if bad.flaky or bad.first_run is None or good.first_run is None:
        return
    runner.say("Writing a regression test")
    claim, runs = runner.matrix.claims[0], (bad.first_run, good.first_run)
    if reduction := runner.results.reduction:
        script = script.shrunk_to(reduction.source, claim)
        runs = (runner.attempt(bad.cell, script), runner.attempt(good.cell, script))
    for_pytest = runner.plan.library is not None
    for body in islice(drafts(RunPair(script.source, claim, *runs)), _MOST_DRAFTS):
        source = as_test_file(body, script.is_unseeded, for_pytest)
        runnable, files = as_script(source, for_pytest)
        # Under another seed and without the report's variables, to show that the test stands alone.
        test = Script(runnable, claim, files=files, compiles=script.compiles)
        passing = runner.attempt(good.cell, test, seed=1)
        # A hang has shown once it takes several times as long as the run that passes.
        timeout = min(runner.plan.timeout, 15 + 3 * passing.seconds) if claim.kind == "hang" else 0
        if _passes(passing) and _fails_as_it_should(
            runner.attempt(bad.cell, test, 1, timeout=timeout), runs[0], claim.kind
        ):
            runner.record(regression_test=RegressionTest(source, bad.cell, good.cell))
            return


def _passes(run: Run) -> bool:
    return run.finished and run.complete and run.exit_code == 0 and not run.stopped_at


def _fails_as_it_should(run: Run, reproducing: Run, kind: str) -> bool:
    """Return whether the test fails by an assertion or as the script did, and not for want of an API."""
    error = run.uncaught
    if error is None:
        return run.end != "exited" and run.end == reproducing.end
    is_as_before = class_of(error) in map(class_of, reproducing.raised)
    return "AssertionError" in error.names or is_as_before or (kind == "graph-break" and category(error) == "compiler")
