"""Writes the comment for a report that cannot run: what is missing, or what no runner has."""

from collections.abc import Iterator, Sequence

from reprobot.rendering.markdown import code, listed
from reprobot_core.report import Missing, MissingKind, Need

MOST_NAMED = 12

# `{}` stands for the things of that kind. One request lists them in this order.
_ASKS: dict[MissingKind, str] = {
    "size": "A shorter report. This one is past a limit: {}.",
    "script": "A short script that shows the problem, pasted in a code block.",
    "link": "The code itself, pasted in a code block. Links are not followed.",
    "screenshot": "The code as text. It cannot be read from a picture.",
    "syntax": "Valid Python: {}.",
    "name": "A definition of {}.",
    "placeholder": "Real code in place of {}.",
    "call": "The lines that run it, with {}. Random tensors of the right shape will do.",
    "module": "The code of {}, or a script that does without it.",
    "file": "A script that makes {} itself, or does without. Random tensors usually will do.",
    "download": "A script that needs no network, so not {}. Random weights and data usually will do.",
}


def request(missing: Sequence[Missing]) -> str:
    asks = [
        f"- {ask.format(_things(things))}"
        for kind, ask in _ASKS.items()
        if (things := [found for found in missing if found.kind == kind])
    ]
    opening = "**Thanks for the report. It cannot be run as posted yet.** Could you add what is missing?"
    return "\n\n".join([opening, "\n".join(asks)])


def _things(things: Sequence[Missing]) -> str:
    lines: dict[str, list[str]] = {}
    for thing in things:
        lines.setdefault(thing.what, []).extend([str(thing.line)] if thing.line and "line " not in thing.what else [])
    named = [
        code(what, 120) + (f" (line{'s' * (len(at) > 1)} {', '.join(at[:MOST_NAMED])})" if at else "")
        for what, at in lines.items()
    ]
    return listed([*named[:MOST_NAMED], *([f"{len(named) - MOST_NAMED} more"] if len(named) > MOST_NAMED else [])])


def unsupported(needs: Sequence[Need]) -> str:
    needs = needs[:MOST_NAMED]
    what = listed([_needed(need) for need in needs]) if needs else "something"
    return " ".join([f"**Not run as written: it needs {what}**, which the runners here lack.", *_remedies(needs)])


def _needed(need: Need) -> str:
    if need.kind == "test-tree" and need.what:
        return f"the tests of {code(need.what, 60)}"
    if need.kind in ("several-gpus", "test-tree"):
        return "several GPUs" if need.kind == "several-gpus" else "PyTorch's test tree"
    if need.kind == "ranks":
        return "several ranks for a test command" if need.what == "tests" else f"{need.what or 'more'} ranks"
    if need.kind == "package":
        return f"the package {code(need.what, 60)}"
    return need.what if need.what.isascii() and need.what.isalpha() and len(need.what) < 12 else code(need.what, 60)


def _remedies(needs: Sequence[Need]) -> Iterator[str]:
    kinds = {need.kind for need in needs}
    if any(need.kind == "test-tree" and need.what for need in needs):
        yield "A maintainer can set `library.git` in `.github/reprobot.yml` to its repository."
    elif "test-tree" in kinds:
        yield (
            "A maintainer can set `test-tree` in `.github/reprobot.yml`, to a git URL with a tag for each torch "
            "version or to a folder."
        )
    if any(need.kind == "ranks" and need.what != "tests" for need in needs):
        yield "A script with fewer could run, or a maintainer can raise `sandbox.ranks` in `.github/reprobot.yml`."
    if "package" in kinds:
        yield "A script without it could run, or a maintainer can add it to `packages` in `.github/reprobot.yml`."
