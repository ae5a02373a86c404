"""What the comment says of the library under test: which side matters, the commit, and the rows that are missing."""

from collections.abc import Iterator, Sequence

from reprobot.judging.sides import side_of
from reprobot.judging.verdict import Verdict
from reprobot.rendering import names
from reprobot.rendering.markdown import code, listed, sentence
from reprobot_core.judged_cells import JudgedCell
from reprobot_core.library import MAIN, Library
from reprobot_core.plan import Plan
from reprobot_core.results import Commit, Results
from reprobot_core.versions import Change, is_version, matching_versions, order, public

_MOST_NAMED = 8


def change_headline(plan: Plan, library: Library, verdict: Verdict, change: Change[JudgedCell]) -> str:
    """Return the headline of a fix or a regression along the library's versions."""
    before, after = (f"{library.name} {names.version(found.version)}" for found in (change.before, change.after))
    is_exact = _are_neighbours(change.before.version, change.after.version, plan.releases)
    is_unreleased = change.after.version == MAIN and (is_exact or change.before.version == public(plan.latest))
    if verdict.name == "fixed":
        claim = f" in {after}" if is_exact else f": gone by {after}"
        opening = f"**Fixed{' on main, not yet released' if is_unreleased else claim}** (last seen in {before})."
    else:
        claim = f": first seen in {after}" if is_exact else f": came in after {before}, by {after}"
        opening = f"**Regression{' on main, not yet released' if is_unreleased else claim}** ({before} is clean)."
    return " ".join([opening, *_commit(library, verdict), *_other_torch(verdict, change), *torch_too(verdict)])


def torch_headline(library: Library, verdict: Verdict) -> str:
    """Return the headline of a symptom that comes or goes with torch, and not with the library."""
    change, showing = verdict.matrix.torch_change, verdict.matrix.showing
    assert change is not None
    before, after = names.version(change.before.torch), names.version(change.after.torch)
    tried = names.versions(found.version for found in showing or [change.after])
    versions = f"every version of {library.name} tried" if len(showing) > 1 else f"{library.name} {tried}"
    which = f"{library.name} {tried}; " * (len(showing) > 1)
    is_exact = _are_neighbours(change.before.torch, change.after.torch, library.torch_releases)
    if change.after.outcome == "reproduced":
        claim = f"from torch {after}" if is_exact else f"after torch {before}, by {after}"
        return f"**Breaks {claim}, with {versions}** ({which}torch {before} is clean)."
    return f"**Gone {'from' if is_exact else 'by'} torch {after}. On torch {before} it shows with {versions}**" + (
        f" ({tried})." if which else "."
    )


def torch_too(verdict: Verdict) -> Iterator[str]:
    """Yield what the other torch versions showed, for a headline that is about the library."""
    decided = [found for found in verdict.matrix.along_torch if found.decided]
    if len({found.torch for found in decided}) < 2:
        return
    version = f"{verdict.subject} {names.version(decided[0].version)}"
    if change := verdict.matrix.torch_change:
        shows, clean = sorted((change.before, change.after), key=lambda found: found.outcome == "clean")
        yield f"With {version}, torch {names.version(shows.torch)} shows it and {names.version(clean.torch)} is clean."
    else:
        same = "shows it" if decided[0].outcome == "reproduced" else "is clean"
        yield f"Torch makes no difference: {version} {same} on {names.versions(found.torch for found in decided)}."


def what_ran(plan: Plan, results: Sequence[Results], verdict: Verdict) -> Iterator[str]:
    """Yield a paragraph that names the packages and models that the runs had, and says why a row did not run."""
    said = [*_missing_rows(plan, verdict), *_packages(plan, results)]
    if plan.library:
        theirs, tried = plan.library.reported_torch, [found.torch for found in verdict.cells if found.runs]
        if tried and is_version(theirs) and not matching_versions(theirs, tried):
            said.append(f"The reporter's torch ({public(theirs)}) was not tried.")
        commits = [build.commit for found in results for build in found.builds if build.library == MAIN]
        said += [f"`main` was at {_link(plan.library, commit)}." for commit in commits[:1] if commit]
    if plan.report.models and any(found.runs for found in verdict.cells):
        models = listed([code(model.repository, 100) for model in plan.report.models[:_MOST_NAMED]])
        said.append(f"{models} came from the Hugging Face Hub before the run.")
    if said:
        yield " ".join(said)


def _missing_rows(plan: Plan, verdict: Verdict) -> Iterator[str]:
    if plan.library is None:
        return
    for found in verdict.matrix.history():
        if found.outcome == "skipped" and found.cell in plan.cells and found.cell.device not in verdict.pending:
            yield f"**{plan.library.name} {names.version(found.version)} did not run:** {sentence(found.reason, 400)}"


def _packages(plan: Plan, results: Sequence[Results]) -> Iterator[str]:
    versions: dict[str, set[str]] = {}
    for name, version in (pair for found in results for build in found.builds for pair in build.packages):
        versions.setdefault(name, set()).add(public(version))
    reported, named = dict(plan.report.package_versions), []
    for name, found in sorted(versions.items())[:_MOST_NAMED]:
        given = public(reported.get(name, ""))
        fits = [version == given or version.startswith(f"{given}.") for version in found]
        where = " where it fits" if any(fits) else ", which could not be used"
        remark = " (as reported)" if all(fits) else f" (reported: {names.version(given)}{where})"
        named.append(f"{code(name, 60)} {names.versions(sorted(found, key=order))}{remark if given else ''}")
    if named:
        yield f"Ran with {listed(named)}."


def _commit(library: Library, verdict: Verdict) -> Iterator[str]:
    if (change := verdict.commits) is None:
        return
    verb = "fixed" if verdict.name == "fixed" else "brought in"
    count = change.after.position - change.before.position
    if count == 1:
        yield f"It was {verb} by commit {_described(library, change.after)}."
    else:
        ends = f"after {_link(library, change.before.name)}, up to {_link(library, change.after.name)}"
        yield f"It was {verb} by one of the {count} commits {ends}."


def _other_torch(verdict: Verdict, change: Change[JudgedCell]) -> Iterator[str]:
    if side_of(verdict) == "either":
        torches = listed([names.version(found.torch) for found in (change.before, change.after)])
        yield f"Their requirements put the two on different torch versions, {torches}, so the change may be torch's."


def _described(library: Library, commit: Commit) -> str:
    return f"{_link(library, commit.name)}: {code(commit.subject, 100)}"


def _link(library: Library, commit: str) -> str:
    short = code(commit[:7])
    return f"[{short}]({library.url}/commit/{commit})" if library.url and commit.isalnum() else short


def _are_neighbours(before: str, after: str, releases: tuple[str, ...]) -> bool:
    return bool(releases) and not any(order(before) < order(name) < order(after) for name in releases)
