"""Finds the decomposition, graph pass or lowering without which an Inductor bug is gone."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from pydantic import TypeAdapter

from reprobot_core.follow_ups import CompilerStep, Culprit
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.observation import Run
from reprobot_core.variations import judge_variation
from reprobot_core.versions import order
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.execution.observations import validated
from reprobot_runner.investigations.variations import run_varied

_STEP = TypeAdapter(CompilerStep)
_MOST_STEPS = 500
# Inductor's decompositions without its code generation. Inductor itself has no lowering for what it decomposes.
_DECOMPOSING = "aot_eager_decomp_partition"


def investigate(runner: CellRunner) -> None:
    matrix = runner.matrix
    newest = matrix.showing[-1] if matrix.showing else None
    # The ladder has shown that it takes Inductor. Torch 2.6 is the first to have the switches.
    if not newest or newest.flaky or order(newest.torch or newest.version) < order("2.6.0.dev0"):
        return
    if matrix.outcome_with(newest, compile="aot_eager") != "clean":
        return
    runner.say(f"Switching off the compiler's steps on torch {newest.cell.torch}")
    culprit = _Search(runner, newest, _DECOMPOSING).among("decomposition")
    if culprit := culprit or _Search(runner, newest, "as-written").among("lowering", "pass"):
        runner.record(culprit=culprit)


@dataclass(frozen=True)
class _Search:
    runner: CellRunner
    base: JudgedCell
    backend: str

    def among(self, *kinds: str) -> Culprit | None:
        """Return a single step of one of these kinds that the symptom needs, trying the kinds in order."""
        with_all, outcome, steps = self._run(())
        if outcome != "reproduced":
            return None
        for kind in kinds:
            suspects = [step for step in steps if step.kind == kind]
            if suspects and (found := self._narrow(suspects)):
                return Culprit(self.base.cell, found[0], with_all, found[1])
        return None

    def _narrow(self, suspects: list[CompilerStep]) -> tuple[CompilerStep, Run] | None:
        """Return one suspect and the clean run in which it alone was off, halving while a half is enough."""
        run, outcome, _ = self._run(suspects)
        if outcome != "clean":
            return None
        if len(suspects) == 1:
            return suspects[0], run
        half = len(suspects) // 2
        # Switching off an operator also unfuses what feeds it, so a late one is more often the true cause.
        return self._narrow(suspects[half:]) or self._narrow(suspects[:half])

    def _run(self, off: Sequence[CompilerStep]) -> tuple[Run, str, list[CompilerStep]]:
        script, seed = self.runner.plan.report.scripts[0], self.base.run.seed if self.base.run else 0
        changes = {"compile": self.backend, "steps_off": list(map(astuple, off))}
        run, execution = run_varied(self.runner, self.base.cell, script, seed, True, **changes)
        steps = filter(None, (validated(_STEP, event.get("compiler_step")) for event in execution.events))
        outcome = judge_variation(script, self.runner.matrix, self.base, run).outcome
        return run, outcome, list(dict.fromkeys(steps))[:_MOST_STEPS]
