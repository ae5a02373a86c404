"""Classifies each line as Python, or as the text, prompts and output around it."""

import ast
import re
from dataclasses import dataclass
from typing import Literal

from reprobot.reading.syntax.parsing import SyntaxProblem, parse, split_logically
from reprobot.reading.syntax.trees import calls_in, dotted
from reprobot_core.output import CRASH, EXCEPTION, TRACEBACK

# "broken" is meant as Python and does not parse. "bare" parses, but so would a word or a label.
LineKind = Literal["code", "broken", "bare", "value", "comment", "blank", "text"]

PROMPT = re.compile(r"[ \t]*+(?:>>>(?: |$|(?=[a-z]))|In ?\[[\d *]{0,6}\]: ?|\(Pdb\+*\) |ipdb> )")
ENVIRONMENT = re.compile(
    r"(?im)^[ \t>*-]*+(?:Collecting environment information|PyTorch version: .*\n\s*+Is |Is debug build:"
    r"|Versions of relevant libraries|\[(?:pip3?|conda)\] )"
)
OUTPUT_LABEL = re.compile(
    r"(?i)[\s#*=-]*+(?:(?:the|my|actual|expected|observed|program|console|sample|full) ){0,2}"
    r"(?:outputs?|results?|stdout|stderr|prints|gives|errors?(?: logs?| message)?|expected|actual)[\s:*=-]*+"
)
_CLAUSE = re.compile(r"(?:else|try|finally) *:|(?:elif|except|case|match)\b[^\n]{0,300}: *(?:#.*)?$|@[\w.]+(?:\(|$)")
_MEANT_AS_CODE = re.compile(
    r"(?:def|class) \w+ *(?:[(:]|$)|import [\w.]+(?:[,;]| as )|from [\w.]+ import|print ?[(\"']|(?:else|try)$"
    r"|for \w+(?:, ?\w+){0,8} in \S+$|(?:if|elif|with|while|assert) [\w.]+ ?(?:[(\[<>]|[=!]=)"
    r"|(?:for|if|with|while) [^\n]{0,300}[)\]]:$"
    r"|[\w.]+(?:, ?[\w.]+){0,8} *[-+*/]?= *(?:[\w.]+[(\[]|<|\.\.\.|\u2026|\?|$)"
    r"|[a-z_]\w*(?:\.\w+)+\(|[a-z_]\w*\([^\n:]*+$"
)
_REPR_CALLS = re.compile(
    r"(?:nested_|masked_?)?tensor|array|(?:torch\.)?Size|device|dtype|(?:np\.|torch\.return_types\.)\w+\d\d"
    r"|torch\.return_types\.\w+|FakeTensor|OrderedDict"
)
_REPR = re.compile(r"[(\[]{0,3}(?:tensor|array|torch\.Size|torch\.return_types\.\w+)\(|<(?:class|function|\w+\.\w)")
_REPR_WORDS = re.compile(r"nanj?|infj?|torch(?:\.(?:b?float|u?int|complex|bool|strided|sparse)\w*)?")
_MAY_BE_CODE = re.compile(
    r"[=(\[:.]|^\S+$|^\w+ [-+*/@] \w+$|^(?:import|from|del|return|raise|assert|global|nonlocal|yield) "
)


@dataclass(frozen=True)
class LogicalLine:
    """A logical line: it goes on while a bracket or a string is open."""

    text: str
    kind: LineKind

    @property
    def indented(self) -> bool:
        return self.text[:1] in (" ", "\t")


def logical_lines(text: str) -> list[LogicalLine]:
    """Classify each line. `size = torch.Size([2])` looks printed, but is code if later code needs the name."""
    lines = [LogicalLine(line, kind_of(line)) for line in split_logically(text)]
    if not any(line.kind == "value" for line in lines):
        return lines
    code = [(at, line) for at, line in enumerate(lines) if line.kind == "code"]
    first_use = {name: at for at, line in reversed(code) for name in re.findall(r"(?<![\w.])\w+", line.text)}
    for at, line in enumerate(lines):
        bound = re.match(r"(\w+) *+= *+", line.text) if line.kind == "value" else None
        if bound and first_use.get(bound[1], 0) > at and not isinstance(parse(line.text), SyntaxProblem):
            lines[at] = LogicalLine(line.text, "code")
    return lines


def starts_failure(line: str) -> bool:
    text = line.strip()
    return bool(TRACEBACK.match(line) or EXCEPTION.match(text) or CRASH.match(text))


def kind_of(line: str) -> LineKind:
    text = line.strip()
    if not text:
        return "blank"
    if text.startswith("#"):
        return "comment"
    if _CLAUSE.match(text):
        return "code"
    if not _MAY_BE_CODE.search(text):
        return "text"
    tree = parse(text)
    if isinstance(tree, SyntaxProblem) and not tree.past_limit and ":" in text:
        tree = parse(f"{text}\n pass")
    if not isinstance(tree, SyntaxProblem):
        return _kind_of_statement(tree.body[0]) if tree.body else "blank"
    if tree.past_limit and re.match(r"[\w.]+ ?= |[\w.]+\(", text) and not _REPR.match(text):
        return "broken"
    if _REPR.match(text):
        return "value"
    return "broken" if _MEANT_AS_CODE.match(text) and not re.match(r"\w+ *= *tensor\(", text) else "text"


def _kind_of_statement(statement: ast.stmt) -> LineKind:
    if isinstance(statement, ast.AnnAssign) and statement.value is None:
        return "bare"
    if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None:
        return "value" if any(calls_in(statement.value)) and _is_repr(statement.value) else "code"
    if not isinstance(statement, ast.Expr):
        return "code"
    value = statement.value
    if isinstance(value, ast.Constant) and isinstance(value.value, str | type(...)):
        return "bare"
    if _is_repr(value):
        return "value"
    return "code" if any(calls_in(value)) else "bare"


def _is_repr(value: ast.expr) -> bool:
    """Whether the expression holds only what Python prints: literals, `tensor(...)`, `torch.Size(...)`."""
    pending: list[ast.AST] = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            if not _REPR_CALLS.fullmatch(dotted(node.func)):
                return False
            pending += [*node.args, *node.keywords]
        elif isinstance(node, ast.Name | ast.Attribute):
            if not _REPR_WORDS.fullmatch(dotted(node)):
                return False
        else:
            pending.extend(ast.iter_child_nodes(node))
    return True
