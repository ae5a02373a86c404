"""Runs a module of reprobot's in a venv of the action's own: `python bootstrap.py hosted|runner MODULE [ARGUMENT...]`.

This runs on whatever Python the machine has, before anything is installed, so it imports the standard library alone.
The venv stays in the runner's tool cache. It is never put in the Actions cache, which any job can write to.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parents[3]
SOURCES = {"hosted": ("core", "bot"), "runner": ("core", "runner")}

# What GitHub's images hold that no report needs. A standard machine is promised 14 GB, and one torch takes 1.5 to 6.
UNUSED_TOOLS = ("/usr/local/lib/android", "/usr/share/dotnet", "/usr/local/.ghcup", "/usr/share/swift")
ENOUGH_DISK = 40 << 30


def prepare_github_machine() -> None:
    """Let bubblewrap start, and make room for torch, on a machine that GitHub discards after this job."""
    # Ubuntu 24.04 denies user namespaces to programs without an AppArmor profile. `-e` is for kernels without the key.
    steps = {"allow bubblewrap": ["sysctl", "-e", "-q", "-w", "kernel.apparmor_restrict_unprivileged_userns=0"]}
    if shutil.disk_usage(Path.home()).free < ENOUGH_DISK:
        steps["free disk space"] = ["rm", "-rf", *UNUSED_TOOLS]
    for purpose, command in steps.items():
        # The job goes on: Docker may serve as the sandbox, and a fault that remains shows in the comment.
        if not shutil.which("sudo") or subprocess.run(["sudo", "-n", *command], check=False).returncode:
            print(f"::warning title=reprobot::Cannot {purpose}: `sudo {command[0]}` failed.", flush=True)


def provide(side: str, cache: Path) -> Path:
    """Return the interpreter of this side's venv, which is built if it is not in `cache`."""
    requirements = ROOT / "requirements" / f"{side}.txt"
    interpreter = f"{os.path.realpath(sys.executable)} {sys.version} {sysconfig.get_platform()}"
    venv = cache / f"{side}-{hashlib.sha256(requirements.read_bytes() + interpreter.encode()).hexdigest()[:16]}"
    python, finished = venv / "bin" / "python", venv / "finished"
    cache.mkdir(parents=True, exist_ok=True)
    with venv.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            _run([sys.executable, "-m", "venv", "--clear", str(venv)], "Install Python's venv module (python3-venv).")
            pinned = ["--require-hashes", "--only-binary=:all:", "--no-deps", "--requirement", str(requirements)]
            install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check"]
            _run([*install, *pinned], "Check that this machine reaches a package index, or set PIP_INDEX_URL.")
            finished.touch()
    return python


def _run(command: list[str], remedy: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "GITHUB_TOKEN"}
    if subprocess.run(command, env=environment, check=False).returncode:
        sys.exit(f"::error title=reprobot::Cannot build the action's venv. {remedy}")


def main(side: str, module: str, *arguments: str) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("::error title=reprobot::The action needs Python 3.11 or later. Name one in the input `python`.")
    if side == "runner" and os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted":
        prepare_github_machine()
    python = provide(side, Path(os.environ["RUNNER_TOOL_CACHE"], "reprobot"))
    sources = os.pathsep.join(str(ROOT / folder) for folder in SOURCES[side])
    os.execve(python, [str(python), "-P", "-m", module, *arguments], {**os.environ, "PYTHONPATH": sources})


if __name__ == "__main__":
    main(*sys.argv[1:])
