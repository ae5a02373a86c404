"""Works out how a distributed script is started, with how many ranks, and on how many GPUs."""

import ast
import re
from dataclasses import replace

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import dotted, last_name
from reprobot_core.report import Script

# The fewest that make a script distributed. It stands for a number that the report leaves open.
SEVERAL = 2
_COUNT_NAMES = re.compile(r"(?i)world(?:_?size)?|n_?procs?|num_(?:procs|processes|ranks)")
_TORCHRUN = re.compile(r"(?:torchrun|distributed\.(?:run|launch))\b[^\n]{0,200}?--nproc[-_]per[-_]node[= ]+(\w+)")
_JOINS_A_GROUP = ("init_process_group", "init_device_mesh", "init_rpc")
_STARTS_PROCESSES = re.compile(r"(?m)(?:^|\.)(?:spawn|start_processes|Process|Pool|Popen|fork|elastic_launch)$")
_GPU_FOR_EACH_RANK = re.compile(r"(?m)set_device(?:_index)?$|device_count$")
_RANK = re.compile(r"(?i)\w*rank|gpu(?:_id)?|device_id")
# What has no counterpart on gloo and the CPU.
_BOUND_TO_CUDA = re.compile(
    r"(?m)cuda\.(?!is_available|synchronize|manual_seed|empty_cache|device_count|set_device|current_device)\w"
    r"|(?i:nccl)|^triton|symm|FullyShardedDataParallel|\bFSDP$|GradScaler|SyncBatchNorm|pin_memory"
)


def with_ranks(script: Script, code: Code, torchrun_count: int, prose: str) -> Script:
    """Add what the script needs to run distributed. `torchrun_count` is that of the report's command, or 0."""
    joins = [call for name, call in code.calls if name.endswith(_JOINS_A_GROUP) and "fake" not in code.strings]
    # An import alone starts nothing.
    used = "\n".join(dotted(node) for node in code.nodes if isinstance(node, ast.Name | ast.Attribute))
    if _STARTS_PROCESSES.search(used) and not torchrun_count:
        spawns = any(name.rpartition(".")[2] in ("spawn", "start_processes") for name, _ in code.calls)
        script = replace(script, ranks=_count_in(code) if joins or spawns else 1)
    elif count := torchrun_count or (_named_count(code, prose) if joins else 0):
        script = replace(script, torchrun=True, ranks=count)
    elif joins and _waits_for_a_launcher(code, joins):
        count = _count_in(code)
        script = replace(script, torchrun=True, ranks=count)
        script = replace(script, repairs=(*script.repairs, f"started it with `torchrun --nproc-per-node {count}`"))
    return _with_gpus(script, code, bool(joins))


def _named_count(code: Code, prose: str) -> int:
    """Return the count of a `torchrun` command in a comment, a docstring or a sentence; 0 if there is none."""
    found = _TORCHRUN.search("\n".join([*code.comments.values(), *sorted(code.strings), prose]))
    return count_of(found[1]) if found else 0


def count_of(word: str) -> int:
    """Read the value of `--nproc-per-node`, which may also be "gpu" or "$N"."""
    return max(1, int(word)) if re.fullmatch(r"[0-9]{1,5}", word) else SEVERAL


def _waits_for_a_launcher(code: Code, joins: list[ast.Call]) -> bool:
    """Whether the script takes its rank from variables that it does not set itself."""
    stored = (node for node in code.nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))
    setting = [call for name, call in code.calls if name.endswith(("environ.setdefault", "environ.update"))]
    sets_its_rank = any(re.search(r"\bRANK\b", ast.unparse(node)) for node in (*stored, *setting))
    is_given = any(keyword.arg in ("rank", "init_method", "store") for call in joins for keyword in call.keywords)
    reads_its_rank = bool(code.strings & {"RANK", "LOCAL_RANK"})
    return not sets_its_rank and (reads_its_rank or not is_given)


def _count_in(code: Code) -> int:
    """Return the number of ranks that the script spells out, else `SEVERAL`."""
    named = [(node.arg or "", node.value) for node in code.nodes if isinstance(node, ast.keyword)]
    named += [(dotted(node.targets[0]), node.value) for node in code.nodes if isinstance(node, ast.Assign)]
    numbers = {name: value.value for name, value in named if isinstance(value, ast.Constant)}
    counts = [numbers.get(dotted(value) or name) for name, value in named if _COUNT_NAMES.fullmatch(name)]
    meshes = [call.args[1] for name, call in code.calls if name.endswith("init_device_mesh") and len(call.args) > 1]
    counts += [_product(mesh) for mesh in meshes]
    return max((count for count in counts if type(count) is int and 0 < count < 1 << 20), default=SEVERAL)


def _product(shape: ast.expr) -> int:
    product = 1
    for size in shape.elts[:8] if isinstance(shape, ast.Tuple | ast.List) else [shape]:
        product *= size.value if isinstance(size, ast.Constant) and type(size.value) is int else 0
    return product


def _with_gpus(script: Script, code: Code, joins_a_group: bool) -> Script:
    uses_nccl = joins_a_group and any("nccl" in text for text in code.strings if len(text) < 30)
    if uses_nccl and not any("gloo" in text for text in code.strings):
        script = replace(script, devices=("cuda",))
    if script.device != "cuda":
        return script
    indices = [int(text[5:]) for text in code.strings if re.fullmatch(r"cuda:[0-9]{1,2}", text)]
    lists = [node.value for node in code.nodes if isinstance(node, ast.keyword) and node.arg == "device_ids"]
    named = max([1, *(index + 1 for index in indices), *(len(one.elts) for one in lists if isinstance(one, ast.List))])
    if script.ranks > 1 and (uses_nccl or _picks_a_gpu_by_rank(code) or "cuda" in code.strings):
        is_mechanical = not script.symptom.cost and not _BOUND_TO_CUDA.search(code.mentions)
        shares_one = "gloo" in code.strings and not uses_nccl and not _picks_a_gpu_by_rank(code)
        return replace(script, gpus=named if shares_one else max(named, script.ranks), portable=is_mechanical)
    # On one device, a script about two would put nothing to the test.
    return replace(script, gpus=named, portable=script.portable and named == 1)


def _picks_a_gpu_by_rank(code: Code) -> bool:
    moves = (call for _, call in code.calls if last_name(call.func) in ("to", "cuda", "device") and call.args)
    is_indexed = "cuda:" in code.strings or any(_RANK.fullmatch(last_name(call.args[-1])) for call in moves)
    return is_indexed or bool(_GPU_FOR_EACH_RANK.search(code.mentions))
