import os
import sys

from reprobot.action.job import Job
from reprobot.action.stages import perform

sys.exit(perform(Job(os.environ)))
