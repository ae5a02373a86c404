"""Runs the stage that the action's inputs name."""

from reprobot.action import intake, reporting
from reprobot.action.job import Job
from reprobot.github.repository import Gone
from reprobot_core.errors import Fault


def perform(job: Job) -> int:
    stage = job.variable("REPROBOT_STAGE")
    try:
        if stage == "plan":
            intake.plan(job)
        elif stage in ("report", "recover"):
            reporting.report(job, serialised=stage == "report")
        else:
            raise Fault(f"The input `stage` is `{stage}`", "Make it plan, run, report or recover.")
    except Gone as fault:
        job.annotate("warning", str(fault))
    except Fault as fault:
        job.annotate("error", str(fault))
        return 1
    return 0
