"""Finds the two nightlies between which the symptom comes or goes, and the files in which the fault seems to lie."""

import re
from collections.abc import Sequence

from reprobot.judging.follow_ups import confirmed_step, stacks_of
from reprobot.judging.verdict import Verdict
from reprobot_core.plan import Plan
from reprobot_core.results import Results
from reprobot_core.versions import is_dated_nightly

_HOMES = {
    "lowering": ("torch/_inductor/lowering.py",),
    "decomposition": ("torch/_inductor/decomposition.py", "torch/_decomp", "torch/_refs"),
    "pass": ("torch/_inductor/fx_passes",),
}
_MOST_FILES = 4


def nightly_pair(verdict: Verdict) -> tuple[str, str] | None:
    """Return the versions on both sides of the change, if both are dated nightlies."""
    change = verdict.matrix.change
    if change is None or verdict.name not in ("regression", "fixed"):
        return None
    pair = change.before.version, change.after.version
    return pair if all(map(is_dated_nightly, pair)) else None


def nightly_commits(results: Sequence[Results], verdict: Verdict) -> list[str]:
    """Return the `git_version` of both nightlies of the pair, or nothing if one is unknown."""
    known = {build.version.partition("+")[0]: build.nightly_commit for found in results for build in found.builds}
    commits = [known.get(version, "") for version in nightly_pair(verdict) or ()]
    return commits if all(re.fullmatch(r"[0-9a-f]{40}", commit) for commit in commits) else []


def files_at_fault(plan: Plan, results: Sequence[Results], verdict: Verdict) -> list[str]:
    """Return the paths in PyTorch's repository of the compiler's step at fault and of the innermost frames."""
    found = confirmed_step(plan, results, verdict)
    frames = (frame.partition(":")[0] for frame in stacks_of(results, verdict)[1])
    paths = (
        *(_HOMES[found[0].kind] if found else ()),
        *(path for path in frames if re.fullmatch(r"torch(/\w+)+\.py", path)),
    )
    return list(dict.fromkeys(paths))[:_MOST_FILES]
