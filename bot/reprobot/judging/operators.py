"""Names the operators that a script calls, the same however it spells them: as a function, a method or a layer."""

import ast
import re
from collections.abc import Collection, Iterator

from reprobot.reading.syntax.parsing import parse
from reprobot.reading.syntax.trees import Definition, calls_in, dotted, last_name, walk

# Calls that build inputs, move and show values, or are in almost any script. They do not tell one bug from another.
_EVERYDAY = re.compile(
    r"(?:rand[a-z]*|ones|zeros|empty|full)(?:like)?|(?:as)?tensor|[a-z]+tensor|new[a-z]*|fromnumpy|arange|eye"
    r"|linspace|logspace|frombuffer|normal|uniform|fill|zero|expand|repeat"
    r"|to|cpu|cuda|half|float|double|bfloat16|int|long|bool|type|typeas|item|tolist|numpy|clone|detach|contiguous"
    r"|add|sub|mul|div|neg|abs|sum|mean|max|min|all|any|view|reshape|flatten|(?:un)?squeeze|t|transpose|permute"
    r"|size|dim|numel|stride|copy|tocopy|convertelementtype|getitem|linear|relu|sequential|parameter|module|modulelist"
    r"|is[a-z]+|allclose|equal|assert[a-z]*|(?:manual)?seed|set[a-z]+|get[a-z]+|[if]info|device|generator|synchronize"
    r"|compile|reset|export|script|trace|forward|backward|grad|nograd|enablegrad|inferencemode|requiresgrad|apply"
    r"|matmul|cat|stack|testcase|runtests|eval|train|zerograd|parameters|init|call|op|default"
    r"|append|extend|items|keys|values|format|join|strip|startswith|endswith|update|pop"
)
# Everyday operators that can be the one at fault all the same.
_COMPUTING = {"sum", "mean", "max", "min", "matmul", "linear", "cat", "stack"}
_UNUSUAL_INPUT = re.compile(r"(?i)(?:to_|-|b)?(float16|half|u?int8|nan|inf|complex|sparse|nested)(?:\d+|_\w+)?")
_MODULE_PREFIX = re.compile(r"^_?(?:linalg|special|fft)_")


def operator_name(written: str) -> str:
    """Return `pixelshuffle` for `nn.PixelShuffle`, `pixel_shuffle` or `aten.pixel_shuffle.default`."""
    parts = re.split(r"\.|::", written)
    namespace = next((index for index, part in enumerate(parts[:-1]) if part in ("aten", "prims")), None)
    name = parts[-1] if namespace is None else parts[namespace + 1]
    # These modules have operators of their own under the usual names.
    family = "".join(part for part in parts[-2:-1] if part in ("sparse", "nested", "masked"))
    # A minimum is the same code as the maximum, with the comparison turned round.
    return family + re.sub(r"min$", "max", _MODULE_PREFIX.sub("", name).replace("_", "").lower())


def is_everyday(operator: str) -> bool:
    return not operator or _EVERYDAY.fullmatch(operator) is not None


class Calls:
    """A script's calls into torch or the library under test. Each operator is given by its name as written."""

    def __init__(self, source: str, packages: Collection[str]) -> None:
        tree = parse(source)
        nodes = walk(tree) if isinstance(tree, ast.Module) else []
        self._nodes = nodes
        self.defined = {node.name for node in nodes if isinstance(node, Definition)}
        # Every name that the script makes up, and not only those of its functions and classes.
        self.chosen = self.defined | set(map(_chosen_name, nodes))
        self._calls = [node for node in nodes if isinstance(node, ast.Call)]
        imports = dict(_imports(nodes))
        self._ours = {name for name, package in imports.items() if package in packages}
        self._foreign = imports.keys() - self._ours
        self._values = {
            dotted(target): node.value for node in nodes if isinstance(node, ast.Assign) for target in node.targets
        }
        self._statements = [node for node in nodes if isinstance(node, ast.stmt) and not hasattr(node, "body")]

    def at(self, line: int) -> str:
        """Return the operator that a line calls, or "". Of nested calls, the inner ones mostly build inputs."""
        calls = [call for statement in self._on(line) for call in calls_in(statement)]
        return next(filter(None, [*self._distinct(calls), *map(self._written, calls)]), "")

    def behind(self, line: int) -> str:
        """Return the operator that made the one value of note that a line uses, or ""."""
        used = {dotted(node) for statement in self._on(line) for node in walk(statement)} & self._values.keys()
        made = self._distinct([value for name in used if name and isinstance(value := self._values[name], ast.Call)])
        return made[0] if len(made) == 1 else ""

    def _on(self, line: int) -> list[ast.stmt]:
        return [one for one in self._statements if one.lineno <= line <= (one.end_lineno or 0)]

    def only(self) -> str:
        """Return the whole script's one operator that is not an everyday one, or ""."""
        found = self._distinct(self._calls)
        return found[0] if len(found) == 1 else ""

    def setting(self) -> list[str]:
        """Return what else may decide a result: reductions, products, modes such as `bicubic`, and unusual inputs."""
        computing = {operator_name(self._written(call)) for call in self._calls if not self._is_of_a_gap(call)}
        modes = (one.value for call in self._calls for one in call.keywords if (one.arg or "").endswith("mode"))
        words = (_UNUSUAL_INPUT.fullmatch(_word(node)) for node in self._nodes)
        inputs = {found[1].lower().replace("half", "float16") for found in words if found}
        return sorted(
            (computing & _COMPUTING) | inputs | {_word(mode) for mode in modes if isinstance(mode, ast.Constant)}
        )

    def _is_of_a_gap(self, call: ast.Call) -> bool:
        """Return whether a call only sums up how two results differ, as in `(a - b).abs().max()`."""
        return any(isinstance(node, ast.Sub | ast.Compare) for node in walk(call))

    def _distinct(self, calls: list[ast.Call]) -> list[str]:
        by_name = {operator_name(written): written for written in map(self._written, calls)}
        return [written for name, written in by_name.items() if not is_everyday(name)]

    def _written(self, call: ast.Call) -> str:
        name = dotted(call.func)
        # A layer is called through the variable that holds it.
        value = call.func if isinstance(call.func, ast.Call) else self._values.get(name) if name else None
        while isinstance(value, ast.Call) and last_name(value.func) in ("to", "cpu", "cuda", "half", "eval", "double"):
            value = value.func.value if isinstance(value.func, ast.Attribute) else None
        if value is not None:
            name = dotted(value.func if isinstance(value, ast.Call) else value)
        root, _, rest = name.partition(".")
        if root in self._ours:
            return name
        is_method = bool(rest) and root not in self._foreign and root != "self"
        method = name.rpartition(".")[2]
        return method if is_method and method not in self.defined else ""


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return node.attr if isinstance(node, ast.Attribute) else ""


def _chosen_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
        return last_name(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return node.arg if isinstance(node, ast.arg) else ""


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    """Yield each imported name with its top-level package."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = node.module or "" if isinstance(node, ast.ImportFrom) else alias.name
            yield alias.asname or alias.name.partition(".")[0], module.partition(".")[0]
