import os
import sys
import traceback

from reprobot.action.job import Job
from reprobot.action.stages import perform

job = Job(os.environ)
# An error that we did not foresee may quote an issue.
sys.excepthook = lambda _, error, __: job.say("".join(traceback.format_exception(error)))
sys.exit(perform(job))
