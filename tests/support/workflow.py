"""Plays the workflow's jobs one by one in this process, so that a test can choose their order.

The hosted stages are the real ones. The runners' observations are written by the test.
"""

import base64
import io
import json
import re
import shutil
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import yaml

from reprobot import config
from reprobot.action.__main__ import perform
from reprobot.action.job import ActionsJob
from reprobot_core import formats
from reprobot_core.observation import Raised, Run
from reprobot_core.plan import Plan
from reprobot_core.results import Build, CellResult, Results
from tests.support.github_server import TOKEN
from tests.support.github_site import REPOSITORY

OLD, NEW = "2.6.0", "2.13.0"
MESSAGE = "cumsum has lost its place along dimension zero"


def code(size=2, device="cpu"):
    return f'```python\nimport torch\nx = torch.ones({size}, device="{device}")\ny = torch.cumsum(x, 0)\n```'


def report(size=2, device="cpu", prose="The call fails."):
    error = (
        f'```\nTraceback (most recent call last):\n  File "bug.py", line 3, in <module>\nRuntimeError: {MESSAGE}\n```'
    )
    return f"### Describe the bug\n\n{prose}\n\n{code(size, device)}\n\n{error}\n"


INCOMPLETE = report().replace('x = torch.ones(2, device="cpu")\n', "")


def configure(github, cpu="everyone", cuda=None, versions=(OLD, NEW), **sections):
    runners = {"cpu": {"runs-on": ["self-hosted", "reprobot-cpu"], "who": cpu}}
    runners |= {"cuda": {"runs-on": ["self-hosted", "reprobot-cuda"], "who": cuda}} if cuda else {}
    torch = {"versions": list(versions), "pick-versions": False, **sections.pop("torch", {})}
    github.files[config.PATH] = yaml.safe_dump({"runners": runners, "torch": torch, **sections}).encode()


@dataclass
class Step:
    code: int
    log: str
    outputs: dict
    summary: str
    folder: Path


class Workflow:
    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self.token = TOKEN
        self.slept = []
        self._runs = 0

    def start(self, delivery):
        self._runs += 1
        return WorkflowRun(self, delivery, self._runs)

    def play(self, delivery, failing=(OLD, NEW)):
        """The whole run, on runners where the script fails on the versions in `failing`."""
        return self.start(delivery).finish(failing)


class WorkflowRun:
    def __init__(self, workflow, delivery, number):
        self._workflow, self._delivery, self._number = workflow, delivery, number
        self.planned = self._step("plan", Path(tempfile.mkdtemp(dir=workflow.folder)))
        self.jobs = {name: json.loads(self.planned.outputs.get(name, "[]")) for name in ("cpu", "cuda", "reports")}
        self.reports = []

    @property
    def devices(self):
        return [device for device in ("cpu", "cuda") if self.jobs[device]]

    @property
    def issues(self):
        return [job["issue"] for job in self.jobs["reports"]]

    @property
    def ticket(self):
        (job,) = self.jobs["reports"]
        return job["ticket"]

    def plan(self, ticket=None):
        path = self.planned.folder / "plans" / (ticket or self.ticket) / "plan.json"
        return formats.load(Plan, path.read_bytes(), "plan.json")

    def results_file(self, device, ticket=None):
        path = self.planned.folder / "uploads" / (ticket or self.ticket) / device / "results.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def run(self, device, failing=(OLD, NEW), output=""):
        for job in self.jobs[device]:
            results = observe(self.plan(job["ticket"]), device, failing, output)
            self.results_file(device, job["ticket"]).write_bytes(formats.dump(results))
        return self

    def report(self, device, stage="report"):
        for job in self.jobs["reports" if device == "cpu" else device]:
            folder, ticket = Path(tempfile.mkdtemp(dir=self._workflow.folder)), job["ticket"]
            shutil.copytree(self.planned.folder / "plans" / ticket, folder / "plans" / ticket)
            if (uploads := self.planned.folder / "uploads" / ticket).exists():
                shutil.copytree(uploads, folder / "results", symlinks=True)
            self.reports.append(self._step(stage, folder, REPROBOT_TICKET=ticket, REPROBOT_DEVICE=device))
        return self.reports[-1] if self.reports else None

    def worklist(self):
        folder = Path(tempfile.mkdtemp(dir=self._workflow.folder))
        shutil.copytree(self.planned.folder / "rows", folder / "rows", symlinks=True)
        return self._step("worklist", folder, REPROBOT_TICKET=self.planned.outputs["worklist"])

    def finish(self, failing=(OLD, NEW)):
        for device in ("cpu", "cuda"):
            self.run(device, failing).report(device)
        assert [step.log for step in (self.planned, *self.reports) if step.code] == []
        return self

    def _step(self, stage, folder, **inputs):
        github = self._workflow.github
        event, outputs, summary = (folder / name for name in ("event.json", "outputs", "summary"))
        event.write_text(json.dumps(self._delivery.payload))
        outputs.touch()
        summary.touch()
        environment = {
            "GITHUB_API_URL": github.url + github.prefix,
            "GITHUB_SERVER_URL": "https://gh.localhost",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": self._workflow.token,
            "GITHUB_RUN_ID": str(self._number),
            "GITHUB_EVENT_NAME": self._delivery.name,
            "GITHUB_EVENT_PATH": str(event),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(summary),
            "REPROBOT_STAGE": stage,
            "REPROBOT_FOLDER": str(folder),
            **inputs,
        }
        with redirect_stdout(io.StringIO()) as log:
            status = perform(ActionsJob(environment, github.now, self._workflow.slept.append))
        written = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
        return Step(status, log.getvalue(), written, summary.read_text(), folder)


def observe(plan, device, failing, output=""):
    """Results in which the versions in `failing` raise. A function in its place gives each cell's run."""

    def run(cell):
        if callable(failing):
            return failing(cell)
        lines = tuple(range(1, len(plan.report.scripts[cell.script].source.splitlines()) + 1))
        if cell.torch not in failing:
            return Run(output=output, reached=lines)
        raised = Raised(("RuntimeError", "Exception"), MESSAGE, lines[-1:])
        return Run(exit_code=1, output=f"{output}RuntimeError: {MESSAGE}\n", reached=lines, raised=(raised,))

    versions = {target.name: target.name.replace("nightly", "2.99.0.dev20270101") for target in plan.targets}
    return Results(
        plan=formats.plan_hash(plan),
        device=device,
        sandbox="bubblewrap",
        builds=tuple(Build(name, version, "3.11", "PyPI") for name, version in versions.items()),
        cells=tuple(CellResult(cell, (run(cell),) * plan.repeat) for cell in plan.cells if cell.device == device),
        complete=True,
    )


def answered(workflow, body=None, failing=(OLD, NEW), by="reporter"):
    """An issue that has been opened and has had its first run."""
    issue = workflow.github.add_issue(body or report(), by)
    workflow.play(workflow.github.opened(issue), failing)
    return issue


def shown(issue):
    """The bot's one comment, without its hidden state."""
    (text,) = (text for text in issue.said if not text.startswith("<!-- reprobot:reply"))
    return text.partition("\n")[2]


def replies(issue):
    return [text.partition("\n")[2] for text in issue.said if text.startswith("<!-- reprobot:reply")]


def rewrite_as_first_release(issue):
    """Leaves the bot's comment with only what the first release stored, under that release's digest of the symptom."""
    comment = issue.comments[0]
    encoded = comment.body.split()[3]
    state = json.loads(base64.b64decode(encoded))
    state = {key: state[key] for key in state.keys() & {"issue", "shown", "standing", "notice", "approved", "waiting"}}
    if standing := state.get("standing"):
        kept = standing.keys() & {"ticket", "verdict", "labels", "control", "tested"}
        state["standing"] = {**{key: standing[key] for key in kept}, "meaning": "0" * 64}
    body = re.sub(r"(?s)\n<!-- reprobot:code -->.*<!-- reprobot:end \w+ -->\n", "", comment.body)
    comment.body = body.replace(encoded, base64.b64encode(json.dumps(state).encode()).decode())
