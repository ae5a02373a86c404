"""What follows from an edit: blocks that it emptied, and definitions that nothing uses any more."""

import ast

from reprobot_runner.investigations.shrinking.syntax_trees import blocks


def fill_empty_blocks(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        if node is not tree and getattr(node, "body", None) == []:
            node.body = [ast.Pass()]  # type: ignore[attr-defined]


def drop_unused(tree: ast.Module) -> None:
    """An assignment of a call's result stays: the call may be the one that fails."""
    while True:
        used = {_name(node) for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Load)}
        unused = [(block, node) for block in blocks(tree) for node in block if _is_unused(node, used)]
        if not unused:
            return
        for block, node in unused:
            block.remove(node)
        fill_empty_blocks(tree)


def _name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_unused(node: ast.stmt, used: set[str]) -> bool:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        called_by_others = node.name.startswith(("__", "test")) or node.name in ("forward", "backward")
        return node.name not in used and not called_by_others
    if isinstance(node, ast.Import | ast.ImportFrom):
        return not any((alias.asname or alias.name).partition(".")[0] in (*used, "*") for alias in node.names)
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        target = node.targets[0]
        member = isinstance(target, ast.Attribute) and _name(target.value) == "self"
        inert = isinstance(target, ast.Name) and not any(isinstance(part, ast.Call) for part in ast.walk(node.value))
        return (member or inert) and _name(target) not in used
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
