"""`reprobot init`: writes the workflow and the config."""

import argparse
import re
from importlib.resources import files
from pathlib import Path

from reprobot import config
from reprobot_core.errors import Fault

WORKFLOW = ".github/workflows/reprobot.yml"

_PLACEHOLDER = "OWNER/reprobot@REF"
_REFERENCE = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?P<folder>/[\w./-]+)?@(?P<ref>[\w./-]+)", re.ASCII)
_UNPINNED = " # zizmor: ignore[unpinned-uses] a commit's hash in place of this name would pin it"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF",
        default=_PLACEHOLDER,
        help="the repository that holds reprobot, and the commit to use",
    )


def run(arguments: argparse.Namespace) -> int:
    reference = _REFERENCE.fullmatch(arguments.action)
    if not reference:
        raise Fault(f"--action is `{arguments.action}`", "Write it as OWNER/REPO@REF, best with a commit's hash.")
    for name, text in ((WORKFLOW, _workflow(reference)), (config.PATH, _config(reference))):
        print(_write(Path(name), text))
    if arguments.action == _PLACEHOLDER:
        print(f"Next, replace {_PLACEHOLDER} in the workflow with the repository that holds reprobot, and a commit.")
    print(f"Register a runner with the labels in {config.PATH}, and commit both files to the default branch.")
    return 0


def _workflow(reference: re.Match[str]) -> str:
    jobs = _template("device-jobs.yml")
    # The report after the CPU job also takes the tickets that need no runner.
    text = _template("workflow.yml") + "".join(
        jobs.replace("%DEVICE%", device).replace("%REPORTS%", reports)
        for device, reports in (("cpu", "reports"), ("cuda", "cuda"))
    )
    pinned = re.fullmatch("[0-9a-f]{40}", reference["ref"])
    return text.replace("%ACTION%", reference[0] + ("" if pinned else _UNPINNED))


def _config(reference: re.Match[str]) -> str:
    home = f"{reference['repository']}/{reference['ref']}{reference['folder'] or ''}"
    schema = f"# yaml-language-server: $schema=https://raw.githubusercontent.com/{home}/reprobot.schema.json\n"
    return ("" if reference[0] == _PLACEHOLDER else schema) + _template("config.yml")


def _template(name: str) -> str:
    return files("reprobot.templates").joinpath(name).read_text(encoding="utf-8")


def _write(path: Path, text: str) -> str:
    try:
        if path.exists():
            if path.read_bytes() == text.encode():
                return f"{path} is up to date."
            return f"Kept {path}, which differs from a new one. Remove it to have it written again."
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Fault(f"Cannot write {path}: {error.strerror}", "Run this at the root of your repository.") from None
    return f"Wrote {path}."
