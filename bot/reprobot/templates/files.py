"""Fills in the templates of the workflows and the config."""

import re
from importlib.resources import files

import yaml

PLACEHOLDER = "OWNER/reprobot@REF"
REFERENCE = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?P<folder>/[\w./-]+)?@(?P<ref>[\w./-]+)", re.ASCII)

_UNPINNED = " # zizmor: ignore[unpinned-uses] a commit's hash in place of this name would pin it"

_INHERIT = "    secrets: inherit # zizmor: ignore[secrets-inherit] the called workflow is this repository's own\n"

# The parts of the config that differ on GitHub's machines.
_HOSTED = {
    "[self-hosted, reprobot-cpu]": "ubuntu-latest",
    "# sandbox:\n#   kind: auto\n#   memory-mb: 8192": (
        "# GitHub's standard machine for private repositories has less memory than the default limit.\n"
        "sandbox:\n  memory-mb: 6144"
    ),
}


def workflow(action: str) -> str:
    """Return the workflow that answers issues, and that the sweep's workflow calls."""
    jobs = _template("device-jobs.yml")
    # The report after the CPU job also takes the tickets that need no runner.
    text = _template("workflow.yml") + "".join(
        jobs.replace("%DEVICE%", device).replace("%REPORTS%", reports)
        for device, reports in (("cpu", "reports"), ("cuda", "cuda"))
    )
    text += _template("worklist-job.yml")
    pinned = re.search("@[0-9a-f]{40}$", action)
    return text.replace("%ACTION%", action + ("" if pinned else _UNPINNED))


def sweep_workflow(called: str, schedule: str) -> str:
    """Return the workflow that runs `called` on a schedule, and passes on the permissions and secrets that it uses.

    `schedule` is the YAML of that key. If it is empty, the sweep is daily.
    """
    needed: dict[str, str] = {}
    for job in yaml.safe_load(called)["jobs"].values():
        if isinstance(job, dict) and isinstance(permissions := job.get("permissions"), dict):
            # "none", "read" and "write" sort in the order of their strength.
            needed |= {scope: max(str(level), needed.get(scope, "")) for scope, level in permissions.items()}
    lines = (f"      {scope}: {level} # for reprobot.yml" for scope, level in needed.items())
    text = _template("sweep.yml").replace("%PERMISSIONS%", "\n".join(lines))
    text = text.replace("%SCHEDULE%", schedule or 'schedule:\n    - cron: "23 4 * * *"')
    return text + (_INHERIT if re.search(r"\bsecrets[.\[](?!GITHUB_TOKEN\b)", called) else "")


def config(action: str, *, hosted: bool, library: str = "") -> str:
    """Return a config for a runner of one's own or for GitHub's, with its schema's address if `action` gives one."""
    text = _template("config.yml")
    for default, changed in _HOSTED.items() if hosted else ():
        text = text.replace(default, changed)
    if library:
        text = text.replace("# library:\n#   name: my-library", f"library:\n  name: {library}")
    if action == PLACEHOLDER or not (reference := REFERENCE.fullmatch(action)):
        return text
    home = f"{reference['repository']}/{reference['ref']}{reference['folder'] or ''}"
    return f"# yaml-language-server: $schema=https://raw.githubusercontent.com/{home}/reprobot.schema.json\n{text}"


def _template(name: str) -> str:
    return files("reprobot.templates").joinpath(name).read_text(encoding="utf-8")
