"""Runs the stage that the action's inputs name."""

import os
import sys
import traceback

from reprobot.action.job import ActionsJob
from reprobot.action.plan.stage import plan
from reprobot.action.report.stage import report
from reprobot.github.repository import Gone
from reprobot_core.errors import Fault


def perform(job: ActionsJob) -> int:
    stage = job.variable("REPROBOT_STAGE")
    try:
        if stage == "plan":
            plan(job)
        elif stage in ("report", "recover"):
            report(job, serialised=stage == "report")
        elif stage == "worklist":
            # Imported late: only this stage needs the templates and the HTML cleaner.
            from reprobot.action.worklist.stage import worklist

            worklist(job)
        else:
            raise Fault(f"The input `stage` is `{stage}`", "Make it plan, run, report, recover or worklist.")
    except Gone as fault:
        job.annotate("warning", str(fault))
    except Fault as fault:
        job.annotate("error", str(fault))
        return 1
    return 0


if __name__ == "__main__":
    this_job = ActionsJob(os.environ)
    # An error that we did not foresee may quote an issue.
    sys.excepthook = lambda _, error, __: this_job.say("".join(traceback.format_exception(error)))
    sys.exit(perform(this_job))
