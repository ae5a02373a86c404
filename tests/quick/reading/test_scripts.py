"""Which blocks make the script, how it is repaired, and what it runs on."""

import pytest

from reprobot_core.report import File, Need
from tests.support.reading import SCRIPT, environment, fenced, report_of, script_of, traceback

OTHER = "import torch\nprint(torch.eye(2).flip(1))\n"


def test_a_block_that_continues_another_is_joined():
    script = script_of(fenced("import torch\ncounts = torch.ones(2)"), "Then:", fenced("print(counts.flip(0))"))
    assert script.source == "import torch\ncounts = torch.ones(2)\n\nprint(counts.flip(0))\n"
    assert script.repairs == ("joined blocks that continue one another",)


def test_a_block_that_reads_what_another_saved_is_joined():
    script = script_of(fenced("import torch\ntorch.save(1, 'a.pt')"), fenced("import torch\ntorch.load('a.pt')"))
    assert script.source.index("save") < script.source.index("load")


def test_a_definition_given_later_goes_first():
    script = script_of(fenced("print(make(2))"), "where", fenced("def make(n):\n    return torch.ones(n)"))
    assert script.source == "import torch\ndef make(n):\n    return torch.ones(n)\n\nprint(make(2))\n"


@pytest.mark.parametrize(
    "aside",
    [
        f"As a workaround:\n{fenced(OTHER)}",
        f"### Workaround\n{fenced(OTHER)}",
        f"This works fine:\n{fenced(OTHER)}\n{fenced('tensor([5])')}",
        f"{fenced(OTHER)}\nworks as expected.",
        f"It comes from `torch/nn/init.py`:\n{fenced('rows = values.size(0)')}",
        f"The generated code:\n{fenced('def call(args):' + chr(10) + '    return kernel(args)')}",
        fenced("def forward(self, arg0_1):\n    return torch.ops.aten.flip.default(arg0_1, [0])"),
        fenced("import torch._dynamo\ntorch._dynamo.config.suppress_errors = True"),
        fenced("auto rows = self.size(0);\nreturn at::flip(self, {0});"),
        fenced("diff --git a/x.py b/x.py\n-x = f(1)\n+x = f(2)"),
    ],
)
@pytest.mark.parametrize("aside_first", [False, True])
def test_what_stands_beside_the_repro_is_left_out(aside, aside_first):
    repro = f"### Script\n{fenced(SCRIPT)}\n{fenced('tensor([0])')}"
    report = report_of(*([aside, repro] if aside_first else [repro, aside]))
    assert [(script.source, script.symptom.actual) for script in report.scripts] == [(SCRIPT, ("tensor([0])",))]


def test_each_true_repro_has_its_own_symptom():
    report = report_of(fenced(SCRIPT), fenced("Segmentation fault"), "And:", fenced(OTHER), fenced("KeyError: 1"))
    assert [(script.source, script.symptom.kind) for script in report.scripts] == [
        (SCRIPT, "signal"),
        (OTHER, "exception"),
    ]


def test_a_variant_borrows_definitions_and_not_the_failing_line():
    report = report_of(fenced(SCRIPT), fenced("KeyError: 1"), "This fails too:", fenced("counts.roll(1)"))
    assert report.scripts[1].source == "import torch\ncounts = torch.arange(5)\n\nprint(repr(counts.roll(1)))\n"


def test_a_whole_script_beats_a_fragment():
    assert script_of("My code fails:", fenced("out = net(batch)"), fenced(SCRIPT)).source == SCRIPT


def test_a_named_module_lies_beside_the_script():
    script = script_of(
        "`shapes.py`:", fenced("def size():\n    return 3"), fenced("import shapes\nprint(shapes.size())")
    )
    assert (script.files, script.imports) == ((File("shapes.py", "def size():\n    return 3\n"),), ())


@pytest.mark.parametrize("name", ["../up.py", "/etc/up.py", "torch.py", "sitecustomize.py"])
def test_a_file_outside_the_folder_or_with_a_reserved_name_is_not_written(name):
    module = name.rpartition("/")[2].removesuffix(".py")
    report = report_of(
        fenced(f"cat > {name} <<END\nsize = int(3)\nEND"), fenced(f"import {module}\nprint({module}.size)")
    )
    assert report.scripts
    assert not any(script.files for script in report.scripts)


def test_a_reply_s_script_replaces_the_first_and_keeps_the_error():
    script = script_of(fenced(OTHER), fenced(traceback("KeyError: 1")), replies=[fenced(SCRIPT), "Any news?"])
    assert (script.source, script.symptom.name, script.symptom.line) == (SCRIPT, "KeyError", 4)


def test_a_reply_may_give_only_what_was_missing():
    script = script_of(fenced("import torch\nprint(counts.flip(0))"), replies=[fenced("counts = torch.ones(2)")])
    assert script.source.index("counts =") < script.source.index("print")


def test_a_reply_may_give_a_test_command():
    assert script_of("It fails.", replies=[fenced("pytest test/test_a.py")]).test_command == (
        "pytest",
        "test/test_a.py",
    )


def test_a_fragment_in_a_reply_replaces_nothing():
    assert script_of(fenced(SCRIPT), replies=[fenced("net(batch)")]).source == SCRIPT


@pytest.mark.parametrize(
    ("posted", "repaired", "repair"),
    [
        (
            "F.relu(torch.ones(1))",
            "import torch\nimport torch.nn.functional as F\nF.relu(torch.ones(1))",
            "added `import torch`",
        ),
        ("import math\n    math.sqrt(-1)", "import math\nmath.sqrt(-1)", "mended the indentation"),
        (
            "class A:\n    def a(self):\n        pass\n def b(self):\n        pass\nA().b()",
            "class A:\n    def a(self):\n        pass\n    def b(self):\n        pass\nA().b()",
            "mended the indentation",
        ),
        (
            "import math\nfloat(\u201cx\u201d)",
            'import math\nfloat("x")',
            "restored characters that formatting had changed",
        ),
        ("1 import math\n2 x = 1\n3 math.exp(x)", "import math\nx = 1\nmath.exp(x)", "removed the line numbers"),
        ("!pip install x\nimport math\n%time math.exp(1)", "import math\nmath.exp(1)", "removed notebook magics"),
        ("import tqdm\nint('x')", "# import tqdm\nint('x')", "left out the unused import of `tqdm`"),
        ("def main():\n    int('x')", "def main():\n    int('x')\n\n\nmain()", "added the call `main()`"),
        (
            "def test_a(self):\n    int('x')",
            "def test_a(self):\n    int('x')\n\n\ntest_a(None)",
            "added the call `test_a(None)`",
        ),
    ],
)
def test_repairs_are_made_and_listed(posted, repaired, repair):
    script = script_of(fenced(posted), fenced("KeyError: 1"))
    assert script.source == f"{repaired}\n"
    assert repair in script.repairs


@pytest.mark.parametrize(
    "posted",
    [
        "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1, 2)",
        "import pytest\n@pytest.mark.parametrize('a,b', [(1, 1), (1, 2)])\ndef test_it(a, b):\n    assert a == b",
    ],
)
def test_an_added_call_really_runs_the_test(posted):
    source = script_of(fenced(posted)).source
    with pytest.raises(AssertionError):
        exec(source, {})


def test_a_notebook_s_last_expression_is_printed():
    script = script_of(fenced("import torch\nx = torch.ones(1)\nx.grad"), fenced("tensor([3.])"))
    assert script.source.endswith("print(repr(x.grad))\n")


def test_variables_come_from_the_failing_run_and_not_from_its_control():
    session = (
        "$ OMP_NUM_THREADS=1 python a.py\nfine\n$ export A=b\n"
        "$ OMP_NUM_THREADS=4 LD_PRELOAD=x PATH=y PYTHONPATH=z python a.py\nAborted"
    )
    script = script_of(fenced(SCRIPT), fenced(session))
    assert (script.variables, script.symptom.actual) == ((("A", "b"), ("OMP_NUM_THREADS", "4")), ())


@pytest.mark.parametrize(
    ("posted", "command", "device"),
    [
        ("pytest -v test/test_a.py -k 'flip and cuda'", ("pytest", "test/test_a.py", "-k", "flip and cuda"), "cuda"),
        (
            "python -m pytest test/x/test_a.py::A::test_b 2>&1 | tee log",
            ("pytest", "test/x/test_a.py::A::test_b"),
            "cpu",
        ),
        ("python /src/torch/test/test_a.py TestA.test_b -v", ("python", "test/test_a.py", "TestA.test_b"), "cpu"),
        ("python test_a.py -k test_b", ("python", "test/test_a.py", "-k", "test_b"), "cpu"),
        ("pytest test/test_a.py -p evil --rootdir=/ -k '$(id)'; rm x", ("pytest", "test/test_a.py"), "cpu"),
    ],
)
def test_a_test_command_keeps_only_its_selection(posted, command, device):
    script = script_of(fenced(f"$ {posted}"))
    assert (script.test_command, script.devices, script.symptom.kind) == (command, (device,), "test-failure")


def test_a_test_command_cannot_leave_the_tree():
    assert report_of(fenced("pytest test/../../test_a.py -k b")).status == "needs-repro"


def test_the_control_of_a_test_command_gives_no_variables():
    command = "pytest test/test_a.py -k b"
    assert script_of(fenced(command), "It passes with:", fenced(f"NVIDIA_TF32_OVERRIDE=0 {command}")).variables == ()


@pytest.mark.parametrize(
    ("code", "words", "devices"),
    [
        ("print(torch.ones(1).cuda().cpu())", "", ("cuda",)),
        ("print(torch.ones(1, device=0))", "", ("cuda",)),
        ("print(torch.ones(1).device.type == 'cuda')", "", ("cpu",)),
        ("torch.ones(1, device='cuda' if torch.cuda.is_available() else 'cpu')", environment(cuda=True), ("cuda",)),
        ("torch.ones(1, device='cuda' if torch.cuda.is_available() else 'cpu')", environment(cuda=False), ("cpu",)),
        ("x = torch.ones(1)\nprint(x.exp(), x.cuda().exp())", "It differs from the CPU.", ("cpu", "cuda")),
        ("for d in ('cpu', 'cuda'):\n    print(torch.ones(1, device=d))", "", ("cpu", "cuda")),
    ],
)
def test_devices(code, words, devices):
    assert script_of(fenced(code), words).devices == devices


def test_traits():
    plain = script_of(fenced("import re\nre.compile('a')  # torch.compile, randn"))
    assert (plain.compiles, plain.torchscript, plain.random, plain.seeded, plain.portable) == (False,) * 4 + (True,)
    code = "torch.manual_seed(0)\ntorch.compile(torch.jit.script(nn.Linear(1, 1)))\ntorch.cuda.Stream()"
    busy = script_of(fenced(code))
    assert (busy.compiles, busy.torchscript, busy.random, busy.seeded, busy.portable) == (True,) * 4 + (False,)


def test_only_packages_that_it_cannot_do_without_are_listed():
    code = (
        "import os, numpy\nfrom einops import pack\ntry:\n    import rich\nexcept ImportError:\n"
        "    pass\npack(os, numpy)"
    )
    assert script_of(fenced(code)).imports == ("einops",)


@pytest.mark.parametrize(
    ("title", "code", "need"),
    [
        ("flip is wrong", "net(torch.ones(1, device='mps'))", Need("device", "MPS")),
        ("[ROCm] flip is wrong", SCRIPT, Need("device", "ROCm")),
    ],
)
def test_what_no_runner_has(title, code, need):
    report = report_of(fenced(code), title=title)
    assert (report.status, report.needs) == ("unsupported", (need,))


def test_a_report_from_another_platform_is_run_all_the_same():
    report = report_of(fenced(SCRIPT), title="flip crashes on Windows")
    assert (report.status, report.needs) == ("runnable", (Need("platform", "Windows"),))


@pytest.mark.parametrize("title", ["unfold gives wrong windows", "flip crashes on Windows and Linux"])
def test_a_platform_s_name_alone_needs_nothing(title):
    assert report_of(fenced(SCRIPT), "I use a Mac.", title=title).status == "runnable"
