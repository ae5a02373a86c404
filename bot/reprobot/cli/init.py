"""`reprobot init`: writes the workflows and the config, and brings the workflows up to date."""

import argparse
import textwrap
from pathlib import Path

import yaml

from reprobot import config
from reprobot.templates import files
from reprobot.templates.files import PLACEHOLDER, REFERENCE
from reprobot.templates.merging import Merged, Workflow, action_of, merge, schedule_of
from reprobot.templates.project_name import project_name
from reprobot_core.errors import Fault
from reprobot_core.text import printable

WORKFLOW = ".github/workflows/reprobot.yml"
SWEEP_WORKFLOW = ".github/workflows/reprobot-sweep.yml"

_AT_ROOT = "Run this at the root of your repository."


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--action", metavar="OWNER/REPO@REF", help="the repository that holds reprobot, and the commit to use")
    add("--hosted", action="store_true", help="run reports on GitHub's own machines, so that you need none")
    add("--update", action="store_true", help="rewrite the workflows, keeping the config and your own changes")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action is not None and not REFERENCE.fullmatch(arguments.action):
        raise Fault(f"--action is `{arguments.action}`", "Write it as OWNER/REPO@REF, best with a commit's hash.")
    old = _read_workflow(WORKFLOW)
    if arguments.update and not old:
        raise Fault(f"There is no {WORKFLOW} to update", f"{_AT_ROOT} For a first set-up, leave out --update.")
    earlier = action_of(old) if old else ""
    if old and not earlier:
        raise Fault(f"{WORKFLOW} has no job `plan` that uses reprobot", "Move it away, and run this again.")
    action = arguments.action or earlier or PLACEHOLDER
    fills_placeholder = earlier == PLACEHOLDER != action

    if old and not (arguments.update or fills_placeholder):
        _keep_workflows(old, action, earlier)
    else:
        _write_workflows(old, action, earlier)
    if not arguments.update:
        _write_config(action, hosted=arguments.hosted)
    if arguments.hosted and not _is_hosted():
        print(f"To use GitHub's machines, set `runs-on: ubuntu-latest` under `runners.cpu` in {config.PATH}.")
    if action == PLACEHOLDER:
        print(f"Next, replace {PLACEHOLDER}: run `reprobot init --action` with reprobot's repository and a commit.")
    if not old and not arguments.hosted:
        print(f"Register a runner with the labels in {config.PATH}, or change them to `ubuntu-latest` for GitHub's.")
    print("Commit the files in .github to the default branch.")
    return 0


def _keep_workflows(old: Workflow, action: str, earlier: str) -> None:
    if merge(Workflow(files.workflow(action)), old, keep_action=action == earlier).text == old.text:
        print(f"{WORKFLOW} is up to date.")
    else:
        flags = "--update" if action == earlier else f"--update --action {action}"
        print(f"Kept {WORKFLOW}, which differs from a new one. `reprobot init {flags}` rewrites it.")
    if old.find("on.workflow_call") and not schedule_of(old) and not Path(SWEEP_WORKFLOW).exists():
        _write(SWEEP_WORKFLOW, files.sweep_workflow(old.text, ""))


def _write_workflows(old: Workflow | None, action: str, earlier: str) -> None:
    main = _merge(WORKFLOW, files.workflow(action), old, keep_action=action == earlier)
    old_sweep, schedule = _read_workflow(SWEEP_WORKFLOW), schedule_of(old) if old else ""
    # The sweep's goes first: until it is written, the other workflow may hold the only copy of the schedule.
    if old and not (schedule or old_sweep):
        print(f"There was no schedule, so {SWEEP_WORKFLOW} is left out. `reprobot init` adds it.")
    else:
        sweep = files.sweep_workflow(main.text, schedule)
        _write_merged(SWEEP_WORKFLOW, _merge(SWEEP_WORKFLOW, sweep, old_sweep, keep_action=False))
    _write_merged(WORKFLOW, main)


def _merge(path: str, new: str, old: Workflow | None, *, keep_action: bool) -> Merged:
    """Return the new workflow with the user's changes to the old one, once the result has been shown to parse."""
    merged = merge(Workflow(new), old, keep_action=keep_action) if old else Merged(new, {})
    _parse(path, merged.text)
    return merged


def _write_merged(path: str, merged: Merged) -> None:
    _write(path, merged.text)
    for key, text in merged.replaced.items():
        print(printable(f"  Replaced {key}, which was:\n{textwrap.indent(text, '    ')}"))


def _write_config(action: str, *, hosted: bool) -> None:
    """Write the config if there is none, or if it is an untouched one that only lacks the schema's address."""
    existing = _read(config.PATH)
    name = project_name(lambda file: Path(file).read_bytes() if Path(file).is_file() else None)
    library = "" if name.lower() in ("torch", "pytorch") else name
    untouched = {files.config(PLACEHOLDER, hosted=kind, library=library): kind for kind in (False, True)}
    if existing is None or existing in untouched:
        hosted = hosted or untouched.get(existing or "", False)
        _write(config.PATH, files.config(action, hosted=hosted, library=library))
        if library:
            print(f"The library under test is {library}: reports run on its releases and on the default branch.")
    else:
        print(f"Kept {config.PATH}.")


def _is_hosted() -> bool:
    labels = config.parse((_read(config.PATH) or "").encode(), config.PATH).runners.cpu.runs_on
    return any(label.startswith("ubuntu-") for label in labels)


def _read_workflow(path: str) -> Workflow | None:
    text = _read(path)
    return None if text is None else _parse(path, text)


def _parse(path: str, text: str) -> Workflow:
    try:
        return Workflow(text)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise Fault(f"Cannot take {path} apart: {cause}", "Mend it, or move it away and run this again.") from None


def _read(path: str) -> str | None:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Fault(f"Cannot read {path}: {error.strerror}", _AT_ROOT) from None
    except UnicodeDecodeError:
        raise Fault(f"{path} is not UTF-8", "Save it as UTF-8, and run this again.") from None


def _write(name: str, text: str) -> None:
    if _read(name) == text:
        print(f"{name} is up to date.")
        return
    path, draft = Path(name), Path(f"{name}.new")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A full disk must not leave half of a file that held the user's changes.
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise Fault(f"Cannot write {path}: {error.strerror}", _AT_ROOT) from None
    print(f"Wrote {path}.")
