"""Adds the imports that everyone leaves out, and drops packages that the script never uses."""

import ast
import re
import sys

from reprobot.reading.syntax.code import Code
from reprobot.reading.syntax.trees import bound_by, dotted

_MODULES = (
    "torch torchvision torchaudio numpy scipy triton einops onnx onnxruntime pytest os sys math time copy random re io "
    "functools itertools operator warnings unittest gc json pickle tempfile logging collections contextlib dataclasses "
    "typing traceback threading multiprocessing inspect enum weakref timeit argparse"
)
_ALIASES = {
    "F": "torch.nn.functional",
    "np": "numpy",
    "th": "torch",
    "dist": "torch.distributed",
    "mp": "torch.multiprocessing",
    "cudnn": "torch.backends.cudnn",
    "fwAD": "torch.autograd.forward_ad",
    "pytree": "torch.utils._pytree",
    "dynamo": "torch._dynamo",
    "dynamo_config": "torch._dynamo.config",
    "inductor_config": "torch._inductor.config",
    "functorch_config": "torch._functorch.config",
    "tl": "triton.language",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "ort": "onnxruntime",
}
_MEMBERS = {
    "torch": "nn optim autograd fx jit Tensor tensor",
    "torch.nn": "Parameter Module ModuleList ModuleDict ParameterList Sequential Linear Conv1d Conv2d Conv3d ReLU init",
    "torch.nn.attention": "sdpa_kernel SDPBackend",
    "torch.nn.attention.flex_attention": "flex_attention create_block_mask",
    "torch.nn.utils.rnn": "pack_padded_sequence pad_packed_sequence pad_sequence",
    "torch.autograd": "Variable Function gradcheck gradgradcheck",
    "torch.func": "vmap jacrev jacfwd jvp vjp hessian functional_call functionalize",
    "torch.export": "Dim export",
    "torch.fx": "symbolic_trace GraphModule",
    "torch.fx.experimental.symbolic_shapes": "ShapeEnv",
    "torch.masked": "MaskedTensor masked_tensor as_masked_tensor",
    "torch.nested": "nested_tensor as_nested_tensor",
    "torch.distributions": "Categorical MultivariateNormal Dirichlet Bernoulli Binomial kl_divergence",
    "torch.optim": "SGD Adam AdamW Adagrad RMSprop LBFGS",
    "torch.optim.lr_scheduler": "StepLR LambdaLR LinearLR SequentialLR OneCycleLR CosineAnnealingLR ReduceLROnPlateau",
    "torch.testing._internal.two_tensor": "TwoTensor",
    "torch._dynamo": "mark_dynamic allow_in_graph graph_break",
    "torch.fx.experimental.proxy_tensor": "make_fx",
    "torch._dynamo.exc": "Unsupported",
    "torch._dynamo.testing": "CompileCounter CompileCounterWithBackend EagerAndRecordGraphs rand_strided same",
    "torch._inductor.utils": "run_and_get_code run_and_get_cpp_code fresh_inductor_cache",
    "torch._subclasses.fake_tensor": "FakeTensor FakeTensorMode",
    "torch.utils._python_dispatch": "TorchDispatchMode",
    "torch.overrides": "TorchFunctionMode",
    "torch.profiler": "ProfilerActivity",
    "torch.testing": "assert_close make_tensor",
    "torch.utils.data": "DataLoader Dataset IterableDataset TensorDataset ConcatDataset Subset random_split",
    "typing": "Any Callable Dict Iterable List NamedTuple Optional Sequence Set Tuple Union",
    "collections": "OrderedDict UserDict defaultdict deque namedtuple",
    "enum": "Enum IntEnum",
    "copy": "deepcopy",
    "dataclasses": "dataclass",
    "functools": "partial",
    "contextlib": "contextmanager nullcontext",
    "io": "BytesIO",
    "pathlib": "Path",
    "math": "inf nan",
}
WELL_KNOWN = {
    **{name: f"import {name}" for name in _MODULES.split()},
    **{alias: f"import {module} as {alias}" for alias, module in _ALIASES.items()},
    **{name: f"from {module} import {name}" for module, names in _MEMBERS.items() for name in names.split()},
}
# Also good names for a variable: `dist.sample()` is no use of torch.distributed, nor `tensor.sum()` of torch.tensor.
_ONLY_WITH = {
    "dist": ("init_", "all_", "get_", "destroy_", "barrier", "broadcast", "is_init"),
    "optim": ("SGD", "Ada", "RMS", "LBFGS", "lr_", "Optim"),
    "init": ("xavier", "kaiming", "normal", "uniform", "constant", "zeros", "ones", "orthogonal", "trunc"),
}
_ONLY_CALLED = ("tensor", "export", "same")
# Importing these changes torch, so they count as used.
_IMPORTED_FOR_EFFECT = ("torch", "intel_extension", "habana", "deepspeed", "fbgemm", "functorch")
_PLAIN_LIBRARIES = ("torchvision", "torchaudio", "torchinfo", "torchsummary", "torchviz", "torchmetrics")


def add_imports(code: Code, elsewhere: dict[str, str]) -> tuple[Code, list[str]]:
    """Add the imports that the code lacks. `elsewhere` holds those of the report's other blocks, by name."""
    if re.search(r"(?m)^dist\.[A-Z][a-z]+(?:Normal)?$", code.mentions) and "dist.init_" not in code.mentions:
        elsewhere = {"dist": "import torch.distributions as dist"} | elsewhere
    known = WELL_KNOWN | elsewhere
    wanted = [name for name in code.undefined if name in elsewhere or (name in known and _is_meant(name, code))]
    added = sorted({known[name] for name in wanted}, key=lambda line: (line.startswith("from"), line))
    if not added:
        return code, []
    futures = [node for node in code.tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    at = futures[-1].end_lineno if futures else 0
    return Code("\n".join([*code.lines[:at], *added, *code.lines[at:]])), [f"added `{line}`" for line in added]


def _is_meant(name: str, code: Code) -> bool:
    if name in code.defined and name != "torch":
        return False
    if name in _ONLY_WITH:
        return any(f"\n{name}.{start}" in f"\n{code.mentions}" for start in _ONLY_WITH[name])
    if name in _ONLY_CALLED:
        return any(called == name for called, _ in code.calls)
    is_module = WELL_KNOWN[name].startswith("import")
    return not is_module or any(isinstance(node, ast.Attribute) and dotted(node.value) == name for node in code.nodes)


def imports_of(code: Code) -> dict[str, str]:
    """Return each name that a top-level import binds, with a statement that binds it alone."""
    found = {}
    for statement in code.tree.body:
        if isinstance(statement, ast.Import):
            singles: list[ast.stmt] = [ast.Import([alias]) for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            singles = [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
        else:
            continue
        for single in singles:
            found.update(dict.fromkeys(bound_by(single), ast.unparse(single)))
    return found


def drop_unused_packages(code: Code, beside: set[str]) -> tuple[Code, list[str]]:
    """Comment out unused third-party imports. `beside` names the modules that the report gives as files."""
    unused: set[int] = set()
    repairs = []
    for statement in code.tree.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom) or ";" in code.lines[statement.lineno - 1]:
            continue
        modules = (
            [statement.module or "."] if isinstance(statement, ast.ImportFrom) else [a.name for a in statement.names]
        )
        names = bound_by(statement)
        packages = [module.partition(".")[0] for module in modules]
        is_used = "*" in names or names & code.used
        if is_used or not all(_can_go(name, code) and name not in beside for name in packages):
            continue
        unused.update(range(statement.lineno, (statement.end_lineno or 0) + 1))
        repairs.append(f"left out the unused import of `{', '.join(packages)}`")
    return (code.commented_out(unused), repairs) if repairs else (code, [])


def _can_go(package: str, code: Code) -> bool:
    if package in sys.stdlib_module_names or package == "numpy" or f"torch.ops.{package}" in code.mentions:
        return False
    # In a script that only imports, the import is the repro.
    return bool(code.calls) and (package in _PLAIN_LIBRARIES or not package.startswith(_IMPORTED_FOR_EFFECT))
