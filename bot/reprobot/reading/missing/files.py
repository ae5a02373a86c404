"""Finds the files that a script reads and nothing makes, and the things that it would download."""

import ast
import re

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import dotted, last_name
from reprobot_core.report import File, Missing

_READS = re.compile(
    r"(?:.*\.)?(?:load|open|loadtxt|genfromtxt|fromfile|read_(?:csv|image|video|parquet|json)|imread|load_file"
    r"|ImageFolder|load_library|InferenceSession|aoti_load_package|listdir)"
)
_SOURCE_KEYWORDS = ("f", "file", "root", "path", "fname", "filename", "fp")
_FETCHES = re.compile(
    r".*(?:from_pretrained|hub\.load|load_state_dict_from_url|load_url|load_dataset|requests\.get|urlopen|urlretrieve"
    r"|hf_hub_download|snapshot_download|download_url\w*|SentenceTransformer)"
)
_MODEL_KEYWORDS = ("model", "pretrained_model_name_or_path", "model_name_or_path", "repo_id")


def missing_files(code: Code, beside: tuple[File, ...]) -> list[Missing]:
    given = {file.name for file in beside}
    return [Missing("file", name, line) for name, line in files_read(code) if name.removeprefix("./") not in given]


def files_read(code: Code) -> list[tuple[str, int]]:
    """Return each file that the script reads and does not write itself, with its line."""
    constants = _constants(code)
    read: dict[str, int] = {}
    otherwise_used: set[str] = set()
    for name, call in code.calls:
        values = [*call.args, *(keyword.value for keyword in call.keywords)]
        if _READS.fullmatch(name) and not _FETCHES.fullmatch(name) and not _opens_to_write(name, call):
            sources = [*call.args[:1], *(word.value for word in call.keywords if word.arg in _SOURCE_KEYWORDS)]
            read.update((path, call.lineno) for source in sources if (path := _text(source, constants)))
        elif name != "print":
            otherwise_used.update(_text(value, constants) for value in values)
            otherwise_used.update(text for value in values if isinstance(value, ast.Dict) for text in _texts(value))
    written = {path.removeprefix("./") for path in otherwise_used}
    unwritten = ((path, line) for path, line in read.items() if path.removeprefix("./") not in written)
    return [(path, line) for path, line in unwritten if not path.startswith(("/proc/", "/dev/", "/sys/"))]


def downloads(code: Code) -> list[Missing]:
    constants = _constants(code)
    saves = (call.args[0] for name, call in code.calls if name.endswith("save_pretrained") and call.args)
    saved = {_text(folder, constants).removeprefix("./") for folder in saves} - {""}
    found = []
    for name, call in code.calls:
        if _fetches(name, call, code):
            source = _download_source(name, call, constants)
            if source.removeprefix("./") not in saved:
                found.append(Missing("download", source or f"{name}(...)", call.lineno))
        elif any(_asks_for_download(keyword) for keyword in call.keywords):
            found.append(Missing("download", f"the data or weights of {last_name(call.func)}", call.lineno))
    return found


def _download_source(name: str, call: ast.Call, constants: dict[str, str]) -> str:
    """Return the name or address that a call downloads, or "" if the script does not spell it out."""
    # A pipeline's first argument is its task.
    positional = call.args[1:2] if name.endswith("pipeline") else call.args[:1]
    named = [keyword.value for keyword in call.keywords if keyword.arg in _MODEL_KEYWORDS]
    return next((_text(source, constants) for source in (*positional, *named)), "")


def _fetches(name: str, call: ast.Call, code: Code) -> bool:
    if name not in ("pipeline", "transformers.pipeline"):
        return _FETCHES.fullmatch(name) is not None
    # A script may call its own object `pipeline`, and one that is handed a model downloads none.
    assigned = {dotted(node.targets[0]) for node in code.nodes if isinstance(node, ast.Assign)}
    models = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "model")]
    has_model = any(
        isinstance(model, ast.Call) or dotted(model) in assigned - set(_constants(code)) for model in models
    )
    is_own = name in assigned and not any(isinstance(node, ast.Assign) and node.value is call for node in code.nodes)
    return not has_model and not is_own


def _asks_for_download(keyword: ast.keyword) -> bool:
    value = keyword.value.value if isinstance(keyword.value, ast.Constant) else dotted(keyword.value)
    if keyword.arg in ("download", "pretrained"):
        return value is True
    return keyword.arg == "weights" and isinstance(value, str) and bool(re.search("DEFAULT|IMAGENET|_Weights", value))


def _opens_to_write(name: str, call: ast.Call) -> bool:
    modes = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    return name.endswith("open") and any(set(_text(mode, {})) & set("wax") for mode in modes)


def _constants(code: Code) -> dict[str, str]:
    assignments = (node for node in code.nodes if isinstance(node, ast.Assign))
    return {dotted(node.targets[0]): text for node in assignments if (text := _text(node.value, {}))}


def _text(node: ast.expr, constants: dict[str, str]) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return constants.get(node.id, "") if isinstance(node, ast.Name) else ""


def _texts(node: ast.Dict) -> list[str]:
    return [_text(value, {}) for value in node.values]
