"""Checks that an installation works by running `probe.py` in it, and records the answer."""

import base64
import json
import tempfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reprobot_core.errors import Fault
from reprobot_core.results import Build
from reprobot_core.settings import Limits
from reprobot_runner.cache import manifest
from reprobot_runner.errors import last_line
from reprobot_runner.installers import subprocesses
from reprobot_runner.installers.installation import Facts, Installation, Variables, conda_variables
from reprobot_runner.sandboxes.gpus import Gpu
from reprobot_runner.sandboxes.interface import Backend, Environment, Spec, Task

_PROBE = Path(__file__).with_name("probe.py").read_text()
_SECONDS = 600
_MOST_BYTECODE_KB = 512 * 1024
_REMEDY = "Mend that installation, or put another source first in the config."
# Each follows the probe's text, and calls one of its functions.
_CALL_ON_HOST = """
import json
sys.path[:] = [path for path in sys.path if path]
print("\\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
"""
_CALL_IN_SANDBOX = """
emit_bytecode(emit)
emit({"answer": globals()[payload["task"]](*payload["arguments"])})
"""


class VerificationFailed(Fault):
    """An installation failed its trivial script."""


@dataclass(frozen=True)
class Verifier:
    """Runs the probe in a sandbox. All that a report can cause to be installed or imported is verified this way."""

    # Called on first need, since a cached environment opens without a sandbox.
    backend: Callable[[], Backend]
    gpu: Gpu | None

    def verify_prefix(self, prefix: Path, source: str, extras: Iterable[str] = ()) -> None:
        """Verify a prefix that has just been built, and record what it holds."""
        build = Build("", "", "", source)
        environment = Environment(build, "", prefix / "bin/python", (prefix,), conda_variables(prefix))
        Facts(source=source, **self.ask(environment, "prepare", extras, prefix)).save(prefix)

    def ask(self, environment: Environment, task: str, arguments: Iterable[str], folder: Path) -> dict[str, Any]:
        """Run a function of the probe. `folder` is the cache entry being built, and gets the bytecode of its files."""
        # The sandbox's user is not the one who installed it.
        manifest.publish(folder)
        spec = Spec(environment, "cuda" if self.gpu else "cpu", Limits(), gpu=self.gpu.index if self.gpu else 0)
        payload = {"source": _PROBE + _CALL_IN_SANDBOX, "task": task, "arguments": list(arguments)}
        with self.backend().open(spec) as sandbox:
            run = sandbox.run(Task("snippet", payload, _SECONDS, preload=("os",), events_kb=_MOST_BYTECODE_KB))
        if run.end in ("timeout", "out-of-memory"):
            raise Fault(f"a trivial script ends in {run.end}", "Check this host's load, and run again.")
        answers = [event["answer"] for event in run.events if "answer" in event]
        if run.exit_code or not answers:
            said = run.signal or last_line(run.output) or f"exit code {run.exit_code}"
            raise VerificationFailed(f"a trivial script ends in {said}", _REMEDY)
        _save_bytecode(run.events, folder)
        return dict(answers[-1])


def as_environment(installation: Installation, target: str = "") -> Environment:
    """Return the installation as a sandbox needs it, under the name of `target`."""
    facts = installation.facts
    build = Build(target, facts.torch, facts.python, facts.source, facts.cuda, nightly_commit=facts.commit)
    bare = as_environment(installation.bare, target) if installation.bare else None
    shown = installation.python, installation.folders, installation.variables, installation.hidden
    return Environment(build, installation.key, *shown, bare)


def _save_bytecode(events: Iterable[dict[str, Any]], folder: Path) -> None:
    """Write the bytecode files that belong inside `folder`. The events are untrusted, so all others are dropped."""
    for event in events:
        path = Path(event.get("file", "/")).resolve()
        if path.is_relative_to(folder) and path.match("__pycache__/*.pyc"):
            path.parent.mkdir(exist_ok=True)
            # An outdated file may be a hard link into the downloads, which other environments share.
            path.unlink(missing_ok=True)
            path.write_bytes(zlib.decompress(base64.b64decode(event["packed"])))


def ask_on_host(python: Path, variables: Variables, task: str, arguments: Iterable[str] = ()) -> dict[str, Any]:
    """Run a function of the probe outside any sandbox. Only for an interpreter that the host's owner has named."""
    command = [str(python), "-c", _PROBE + _CALL_ON_HOST, task, *arguments]
    with tempfile.TemporaryDirectory(prefix="reprobot-") as scratch:
        bare = {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": scratch, "TMPDIR": scratch, "USER": "reprobot"}
        done = subprocesses.run(command, Path(scratch), bare | dict(variables), _SECONDS)
    answers = [line for line in done.stdout.splitlines() if line.startswith('{"')]
    if done.returncode or not answers:
        said = last_line(done.stderr) or f"exit code {done.returncode}"
        raise VerificationFailed(f"a trivial script ends in {said}", _REMEDY)
    return dict(json.loads(answers[-1]))
