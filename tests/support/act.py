"""Runs the workflows that `init` writes under act, in a network namespace where only the GitHub stand-in listens."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from reprobot.action import bootstrap
from reprobot.cli import main
from reprobot_runner.cache.store import default_root
from tests.support import wheel_index
from tests.support.github_description import CACHE
from tests.support.github_server import TOKEN
from tests.support.github_site import REPOSITORY
from tests.support.sandboxes import program, require_root

ACTION = f"example/reprobot@{'0' * 40}"
_TOOL_CACHE = CACHE / "act/tool_cache"
# What `init` wrote before the sweep had a workflow of its own.
SINGLE_WORKFLOW = Path(__file__).parents[1] / "quick/action/frozen/single-workflow.yml"
_PORT, _INDEX_PORT = 8080, 8081
_CHATTER = re.compile("git repository|git revision|LocalRepositoryCache| (Pre|Post) ")

# Inside the namespace: listen, hand the socket out to the test, and become act.
_LAUNCH = f"""
import os, socket, subprocess, sys
subprocess.run([sys.argv[2], "link", "set", "lo", "up"], check=True)
with socket.socket(fileno=int(sys.argv[1])) as out:
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ({_PORT}, {_INDEX_PORT})]
    socket.send_fds(out, [b"."], [listener.fileno() for listener in listeners])
os.execv(sys.argv[3], sys.argv[3:])
"""

_COPYING = {
    "upload": (
        ("name", "path", "overwrite", "if-no-files-found", "retention-days"),
        '[ -e "$AT" ] || exit 0; case "$NAME" in *"$LOSE") [ -z "$LOSE" ] || exit 0;; esac\n'
        'mkdir -p "$STORE/$NAME"; if [ -d "$AT" ]; then AT="$AT/."; fi; cp -r "$AT" "$STORE/$NAME"',
    ),
    "download": (
        ("name", "path", "pattern", "merge-multiple"),
        '[ -n "$NAME" ] || [ -d "$STORE/$PATTERN" ] || exit 0; mkdir -p "$AT"; cp -r "$STORE/$NAME$PATTERN/." "$AT"',
    ),
}


def action_python(side):
    """Built while there still is a network, where the action will look for it."""
    return bootstrap.provide(side, _TOOL_CACHE / "reprobot")


class Act:
    def __init__(self, github, folder):
        self.github, self.folder = github, folder
        self.store = folder / "artifacts"
        self._runs = 0
        self.actions = {ACTION: _copy_action(folder / "action"), **_artifact_actions(folder)}
        for side in bootstrap.SOURCES:
            action_python(side)
        # act leaves a failed job's files behind, so only its tool cache outlives the test.
        (folder / "act").mkdir()
        (folder / "act/tool_cache").symlink_to(_TOOL_CACHE)
        self.repository = folder / "repository"
        self.repository.mkdir()
        self.init("--action", ACTION)
        # Programs in this folder come first on the jobs' PATH.
        self.programs = folder / "programs"
        self.programs.mkdir()
        self.variables = {}
        # If there are any, an index with these files stands in for PyPI.
        self.wheels = {}

    def init(self, *flags):
        with chdir(self.repository):
            assert main(["init", *flags]) == 0

    def play(self, delivery, lose="", succeeds=True):
        """Return the log. The artifacts whose names end in `lose` never arrive."""
        require_root("a network namespace for act")
        self._runs += 1
        shutil.rmtree(self.store, ignore_errors=True)
        (self.folder / "event.json").write_text(json.dumps(delivery.payload))
        ours, theirs = socket.socketpair()
        launch = [program("unshare"), "-n", sys.executable, "-c", _LAUNCH, str(theirs.fileno()), program("ip")]
        with ours, theirs:
            process = subprocess.Popen(
                [*launch, *self._command(delivery, lose)],
                cwd=self.repository,
                env=self._environment(),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            theirs.close()
            descriptors = socket.recv_fds(ours, 1, 2)[1]
        assert descriptors, process.communicate()[0]
        for_github, for_index = (socket.socket(fileno=descriptor) for descriptor in descriptors)
        with self.github.serving(for_github), wheel_index.serving(for_index) as index:
            index.files = self.wheels
            try:
                lines = process.communicate(timeout=600)[0].splitlines()
            finally:
                process.kill()
        log = "\n".join(line for line in lines if not _CHATTER.search(line))
        assert (process.returncode == 0) == succeeds, log
        return log

    def _environment(self):
        path = os.pathsep.join([str(self.programs), str(Path(sys.executable).parent), os.environ["PATH"]])
        return {"PATH": path, "HOME": str(self.folder), "ACT_DISABLE_VERSION_CHECK": "1"}

    def _command(self, delivery, lose):
        variables = {
            "GITHUB_API_URL": f"http://127.0.0.1:{_PORT}",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": self._runs,
            "REPROBOT_CACHE": default_root(),
            "STORE": self.store,
            "LOSE": lose,
            **({"UV_DEFAULT_INDEX": f"http://127.0.0.1:{_INDEX_PORT}/simple"} if self.wheels else {}),
            **self.variables,
        }
        return [
            *(program("act"), delivery.name, "--eventpath", str(self.folder / "event.json")),
            *("-P", "ubuntu-latest=-self-hosted", "-P", "self-hosted=-self-hosted"),
            # act ignores concurrency groups, and two report jobs at once would overwrite each other's comment.
            *("--concurrent-jobs", "1"),
            *("--secret", f"GITHUB_TOKEN={TOKEN}", "--github-instance", "gh.localhost"),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--action-cache-path", str(self.folder / "act")),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(f"--local-repository={name}={path}" for name, path in self.actions.items()),
        ]


def _copy_action(folder):
    for name in ("core", "bot", "runner", "requirements"):
        shutil.copytree(bootstrap.ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "Dockerfile"):
        shutil.copy(bootstrap.ROOT / name, folder)
    # act has no concurrency groups to wait for.
    (folder / "action.yml").write_text((folder / "action.yml").read_text().replace("sleep 60", "sleep 0"))
    return folder


def _artifact_actions(folder):
    """GitHub's artifact actions need GitHub, so these copy files in their place."""
    local = {}
    for verb, (inputs, script) in _COPYING.items():
        (reference,) = set(re.findall(rf"actions/{verb}-artifact@\w+", (bootstrap.ROOT / "action.yml").read_text()))
        variables = {"NAME": "${{ inputs.name }}", "AT": "${{ inputs.path }}", "PATTERN": "${{ inputs.pattern }}"}
        action = {
            "name": verb,
            "description": verb,
            "inputs": {name: {"description": name, "default": ""} for name in inputs},
            "runs": {"using": "composite", "steps": [{"shell": "bash", "env": variables, "run": script}]},
        }
        local[reference] = folder / verb
        local[reference].mkdir()
        (local[reference] / "action.yml").write_text(json.dumps(action))
    return local
