"""The changes to a script's syntax tree that make it a test. Each changes the tree that it is given, and returns it."""

import ast
from collections.abc import Callable, Iterator

from reprobot_core.observation import Raised

_EXITS = ("sys.exit", "exit", "quit", "os._exit", "SystemExit")
_ONLY_FORMAT = ("print", "repr", "str", "type", "len", "int", "float", "bool", "round", *_EXITS)


def asserting(tree: ast.Module, line: int, check: str) -> ast.Module:
    """Put `check` in place of the script's own print or check at this line, and drop the top level after it."""
    _cut_after(tree, line)
    block, statement = [pair for pair in _statements(tree) if _spans(pair[1], line)][-1]
    at = block.index(statement)
    is_replaced = isinstance(statement, ast.Expr | ast.Assert) or statement is tree.body[-1]
    block[at : at + is_replaced] = ast.parse(check).body
    return tree


def expecting(tree: ast.Module, error: Raised, manager: str) -> ast.Module:
    """Wrap the statement that raises `error` in `with manager`. If the script catches it, that replaces the `try`."""
    top = _cut_after(tree, error.lines[0])
    block, statement = _catching(tree, error) if error.caught else (tree.body, top)
    (wrapper,) = ast.parse(f"with {manager}: pass").body
    assert isinstance(wrapper, ast.With)
    wrapper.body = statement.body if isinstance(statement, ast.Try) else [statement]
    block[block.index(statement)] = wrapper
    return tree


def negating(tree: ast.Module, line: int) -> ast.Module:
    """Turn the `assert` at this line round, and drop the top level after it."""
    asserts = [node for _, node in _statements(tree) if isinstance(node, ast.Assert) and _spans(node, line)]
    if not asserts:
        raise ValueError("there is no assert")
    return asserting(tree, line, f"self.assertFalse({ast.unparse(asserts[0].test)})")


def without_handler(tree: ast.Module, error: Raised) -> ast.Module:
    """Take out the `try` that catches `error`."""
    block, statement = _catching(tree, error)
    at = block.index(statement)
    block[at : at + 1] = [*statement.body, *statement.orelse, *statement.finalbody]
    return tree


def inside(tree: ast.Module, header: str, check: str) -> ast.Module:
    """Move all but the imports into the `with` block that `header` ends in, and add `check` after it."""
    *before, block = ast.parse(header).body
    assert isinstance(block, ast.With)
    imports: list[ast.stmt] = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    block.body = [node for node in (*block.body, *tree.body) if node not in imports and not isinstance(node, ast.Pass)]
    tree.body = [*before, *imports, block, *ast.parse(check).body]
    return tree


def with_fullgraph(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = [ast.Call(one, [], []) if _is_compile(one) else one for one in node.decorator_list]
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _is_compile(node.func):
            others = (keyword for keyword in node.keywords if keyword.arg != "fullgraph")
            node.keywords = [*others, ast.keyword("fullgraph", ast.Constant(True))]
    return tree


def without_prints(tree: ast.Module) -> ast.Module:
    """Replace each print outside a function by the calls in it. One inside a function may be the bug's trigger."""

    def calls_in(statement: ast.stmt) -> list[ast.stmt] | None:
        if _called(statement) != "print" or not isinstance(statement, ast.Expr):
            return None
        return [ast.Expr(call) for call in _outermost_calls(statement.value)]

    return _rewritten(tree, calls_in, in_functions=False)


def without_exits(tree: ast.Module) -> ast.Module:
    """Take out each exit, which would end the whole test run."""

    def rest_of(statement: ast.stmt) -> list[ast.stmt] | None:
        if _called(statement) not in _EXITS:
            return None
        # As in `sys.exit(main())`.
        return [ast.Expr(call) for call in _outermost_calls(statement) if isinstance(call.func, ast.Name)]

    return _rewritten(tree, rest_of, in_functions=True)


def _rewritten(
    tree: ast.Module, rewrite: Callable[[ast.stmt], list[ast.stmt] | None], in_functions: bool
) -> ast.Module:
    for block, statement in list(_statements(tree, in_functions)):
        if (instead := rewrite(statement)) is not None:
            at = block.index(statement)
            block[at : at + 1] = instead or [ast.Pass()] * (len(block) == 1)
    return tree


def _outermost_calls(node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call) and ast.unparse(node.func) not in _ONLY_FORMAT:
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _outermost_calls(child)


def _statements(node: ast.AST, in_functions: bool = True) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    """Yield each statement with the block that holds it, outer ones first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield next(value for _, value in ast.iter_fields(node) if isinstance(value, list) and child in value), child
        if in_functions or not isinstance(child, ast.FunctionDef):
            yield from _statements(child, in_functions)


def _cut_after(tree: ast.Module, line: int) -> ast.stmt:
    """Return the top-level statement at this line. Those after it are dropped, unless it only defines something."""
    at = [_spans(node, line) for node in tree.body].index(True)
    if not isinstance(tree.body[at], ast.FunctionDef | ast.ClassDef):
        del tree.body[at + 1 :]
    return tree.body[at]


def _catching(tree: ast.Module, error: Raised) -> tuple[list[ast.stmt], ast.Try]:
    for block, node in reversed(list(_statements(tree))):
        if isinstance(node, ast.Try) and any(_spans(inner, error.lines[0]) for inner in node.body):
            return block, node
    raise ValueError("no `try` of the script's catches it")


def _spans(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _called(statement: ast.stmt) -> str:
    call = statement.value if isinstance(statement, ast.Expr) else getattr(statement, "exc", None)
    return ast.unparse(call.func) if isinstance(call, ast.Call) else ""


def _is_compile(node: ast.expr) -> bool:
    return ast.unparse(node) == "torch.compile"
