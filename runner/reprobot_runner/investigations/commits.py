"""Searches the library's git history between two neighbouring versions for the commit at which the symptom changes."""

from dataclasses import replace

from reprobot_core.results import Commit
from reprobot_runner.errors import Unavailable
from reprobot_runner.execution.cell_runner import CellRunner
from reprobot_runner.investigations.repeat import settle

# After this many commits that do not build or that fail in another way, the search keeps the range that it has.
MOST_UNDECIDED = 6


def search(runner: CellRunner) -> None:
    library, change = runner.plan.library, runner.matrix.change
    if library is None or not library.git or change is None or change.before.torch != change.after.torch:
        return
    old, new = (runner.repositories.commit(found.cell.library) for found in (change.before, change.after))
    commits = runner.repositories.history(change.after.cell.library).commits(old, new)

    def outcome(commit: Commit) -> str:
        runner.say(f"Bisecting: trying commit {commit.name[:7]}")
        cell = replace(change.after.cell, commit=commit.name)
        runner.record(commits=(*runner.results.commits, commit))
        runner.run([replace(cell, compile="off")] if runner.matrix.neighbour(change.after, compile="off") else [])
        settle(runner, [cell])
        # Each commit has an environment of its own, which no later step needs.
        runner.worker(cell).close_sandbox()
        return runner.matrix[cell].outcome

    left, undecided = list(commits), 0
    while len(left) > 2 and undecided < MOST_UNDECIDED:
        middle = len(left) // 2
        seen = outcome(left[middle])
        if seen == change.before.outcome:
            left = left[middle:]
        elif seen == change.after.outcome:
            left = left[: middle + 1]
        else:
            undecided += 1
            del left[middle]
    # So far the ends were taken on trust from the releases, which may have been built from something else.
    for commit in (*left[:1], *left[-1:]):
        if commit not in runner.results.commits:
            outcome(commit)
    if runner.matrix.commit_change(runner.results.commits) is None:
        raise Unavailable(
            "Built from source, the commits between the two versions do not show the change",
            "They may not build, or a release may differ from its tag.",
        )
