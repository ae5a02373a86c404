"""Replaces all the code that made a tensor, such as data loading and earlier layers, by a random tensor."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import partial

from reprobot_core.observation import Printed
from reprobot_runner.investigations.shrinking.syntax_trees import Edit, splice

_SHOWN = re.compile(r"\((\w+), (\d{1,6})\)\[0\]")
_LAYOUT = re.compile(r"((?:b?float|u?int|complex)\d{1,3}|bool)(\[(?:\d{1,9}(?:, \d{1,9})*)?\])")

# For a top-level statement's place and a name that it binds, the code that makes a tensor like that one.
StandIns = dict[tuple[int, str], str]


def _bound(statement: ast.stmt) -> list[str]:
    targets = statement.targets if isinstance(statement, ast.Assign) else [getattr(statement, "target", ast.Pass())]
    names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def showing_values(source: str) -> str:
    """Return the script with prints of what each top-level statement binds, each marked with the statement's place."""
    tree = ast.parse(source)
    for place, statement in reversed(list(enumerate(tree.body))):
        shows = ast.parse("\n".join(f"print(({name}, {place})[0])" for name in _bound(statement))).body
        if isinstance(statement, ast.For):
            statement.body[:0] = shows
        else:
            tree.body[place + 1 : place + 1] = shows
    return ast.unparse(tree)


def stand_ins(printed: Iterable[Printed]) -> StandIns:
    found = {}
    for value in printed:
        if (shown := _SHOWN.fullmatch(value.expression)) and (layout := _LAYOUT.fullmatch(value.layout)):
            maker = "randn" if "float" in layout[1] or "complex" in layout[1] else "zeros"
            dtype = "" if layout[1] == "float32" else f", dtype=torch.{layout[1]}"
            found[int(shown[2]), shown[1]] = f"torch.{maker}({layout[2]}{dtype})"
    return found


def replace_with_tensors(known: StandIns, tree: ast.Module) -> Iterator[Edit]:
    """Yield edits that replace a statement by random tensors, the last first, since that removes the most."""
    for place, statement in reversed(list(enumerate(tree.body))):
        made = [f"{name} = {known[place, name]}" for name in _bound(statement) if (place, name) in known]
        # One that reads no variable has nothing upstream.
        source = statement.iter if isinstance(statement, ast.For) else getattr(statement, "value", statement)
        if made and any(isinstance(node, ast.Name) and node.id != "torch" for node in ast.walk(source)):
            lines = [*ast.parse("\n".join(made)).body, *(statement.body if isinstance(statement, ast.For) else [])]
            yield partial(splice, tree.body, place, place + 1, lines)
