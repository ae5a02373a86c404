"""A library's versions, the packages that a report names, and models from the Hub, on real torch in a real sandbox."""

import select
import socket

import pytest
import yaml

from reprobot.cli import local
from reprobot.judging.follow_ups import judge_patch
from reprobot.judging.judge import judge
from reprobot.planning.defaults import Defaults
from reprobot.planning.options import Options
from reprobot.planning.patches import Diff
from reprobot.thread import Thread
from reprobot_core.library import Library
from reprobot_core.report import HubModel
from reprobot_runner.cache.store import Cache
from reprobot_runner.environments.models import with_models
from reprobot_runner.errors import Unavailable
from tests.support import library
from tests.support.environments import CONDA_FORGE, real_torch
from tests.support.pipeline import MIDDLE, NEW, issue, triage
from tests.support.wheel_index import serving, wheel

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

EXTENSION = {
    "setup.py": """
import os, socket
from setuptools import Extension, setup

assert not os.path.exists(".secret"), "the build saw an ignored file"
assert socket.socket().connect_ex(("127.0.0.1", %PORT%)) != 0, "the build reached the host"
setup(name="tallykit", version="2", packages=["tallykit"], ext_modules=[Extension("tallykit._c", ["c.c"])])
""",
    "c.c": """
#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_c"};
PyMODINIT_FUNC PyInit__c(void) { return PyModule_Create(&module); }
""",
    "tallykit/__init__.py": "from tallykit import _c\ndef total(values):\n    return values.sum()\n",
}


@pytest.fixture
def index(monkeypatch):
    # torch comes first, while the usual index still serves.
    with real_torch(MIDDLE), real_torch(NEW), serving() as served:
        served.add(*library.WHEELS)
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.url)
        yield served


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        assert select.select([server], [], [], 0)[0] == []


def config(folder, **sections):
    settings = {"run": {"investigations": []}, "torch": {"sources": {"cpu": [{"kind": "conda-forge"}]}}, **sections}
    (folder / "reprobot.yml").write_text(yaml.safe_dump(settings))
    return "--config", folder / "reprobot.yml"


def rows(answer):
    return {cell["library"]: cell["outcome"] for cell in answer["cells"]}


def test_a_compiled_checkout_runs_and_rows_that_cannot_be_had_say_why(index, listener, tmp_path):
    compiled, broken = tmp_path / "with space", tmp_path / "broken"
    for folder, changes in ((compiled, {}), (broken, {"c.c": "#include <absent.h>\n"})):
        library.make_repository(folder)
        # Left uncommitted, as in a developer's own checkout.
        library.write(
            folder, {name: text.replace("%PORT%", str(listener)) for name, text in (EXTENSION | changes).items()}
        )
    library.write(compiled, {".git/info/exclude": ".secret\n", ".secret": "a token"})
    flags = ("--library", f"tallykit==1.1,9.9,{compiled},{broken}", *config(tmp_path))
    answer = triage(library.report("total(torch.empty(0))", library.EMPTY), MIDDLE, flags=flags)
    assert rows(answer) == {"1.1.0": "reproduced", "9.9": "skipped", str(compiled): "clean", str(broken): "skipped"}
    assert (answer["verdict"], answer["side"]) == ("fixed", "library")
    unfolded = answer["comment"].partition("<details")[0]
    assert "**tallykit 9.9 did not run:** PyPI has no wheel of tallykit 9.9." in unfolded
    assert "it does not build: `c.c:1:10: fatal error: absent.h: No such file or directory`" in unfolded
    assert library.git(compiled, "status", "--porcelain").split() == [
        "M",
        "setup.py",
        "M",
        "tallykit/__init__.py",
        "??",
        "c.c",
    ]


def test_a_version_that_rules_the_reporters_torch_out_runs_on_one_that_it_allows(index, tmp_path):
    index.add(wheel("tallykit", "3.0.0", "def total(values):\n    return values.sum()\n", requires=["torch>=2.7"]))
    flags = ("--library", "tallykit==1.1.0,3.0.0", *config(tmp_path))
    answer = triage(library.report("total(torch.empty(0))", library.EMPTY), MIDDLE, NEW, flags=flags)
    assert {(cell["library"], cell["torch"]): cell["outcome"] for cell in answer["cells"]} == {
        ("1.1.0", MIDDLE): "reproduced",
        ("1.1.0", NEW): "reproduced",
        ("3.0.0", NEW): "clean",
    }
    assert (answer["verdict"], answer["side"]) == ("fixed", "library")


@pytest.mark.parametrize(
    ("change", "answer", "reason"),
    [
        ({"tallykit/__init__.py": "def peak(values):\n    return values.max()\n"}, "fixes", "ran to its end"),
        ({"README.md": "Tallies."}, "no-effect", "still shows"),
        ({"setup.py": "raise SystemExit('broken')"}, "not-applicable", "does not build"),
    ],
)
def test_a_pull_requests_head_is_built(index, tmp_path, change, answer, reason):
    library.make_repository(tmp_path)
    library.git(tmp_path, "checkout", "--quiet", "-b", "proposal", "v1.1.0")
    library.write(tmp_path, change)
    library.git(tmp_path, "add", "--all")
    library.git(tmp_path, "commit", "--quiet", "-m", "Propose")
    head = library.git(tmp_path, "rev-parse", "HEAD")
    library.git(tmp_path, "checkout", "--quiet", "trunk")
    under_test = Library(library.NAME, (library.NAME,), git=str(tmp_path))
    defaults = Defaults(library=under_test, settings=CONDA_FORGE, investigations=())
    options = Options(torch=(MIDDLE,), library=("1.1.0",), diff=Diff("", 7, head))
    report = Thread("", library.report("peak(torch.ones(2, 3).t())", library.STRIDED))
    plan = local.plan_here(report, defaults, options, ("cpu",))
    results = local.execute(plan)
    judged = judge_patch(plan, results, judge(plan, results))
    assert judged.answer == answer
    assert reason in judged.reason


def test_the_versions_still_run_if_no_source_has_the_reporters_torch(index, tmp_path):
    text = library.report("peak(torch.ones(2, 3).t())", library.STRIDED).replace(MIDDLE, "2.5.9")
    answer = triage(text, "2.5.9", MIDDLE, flags=("--library", "tallykit==1.0.0,1.1.0", *config(tmp_path)))
    assert (answer["verdict"], {cell["torch"] for cell in answer["cells"]}) == ("regression", {MIDDLE})


def test_a_test_command_runs_on_the_repositorys_own_tests(tmp_path, monkeypatch):
    library.make_repository(tmp_path / "repository")
    # This one installs pytest from the usual index, so the build must need nothing from ours.
    for name in ("old", "new"):
        library.git(tmp_path, "clone", "--quiet", "repository", name)
    library.git(tmp_path / "old", "checkout", "--quiet", "v1.1.0")
    setup = 'from setuptools import setup\nsetup(name="tallykit", version="1", packages=["tallykit"])\n'
    for name in ("old", "new"):
        library.write(
            tmp_path / name, {"setup.py": setup, "pyproject.toml": "[build-system]\nrequires = ['setuptools']\n"}
        )
    monkeypatch.chdir(tmp_path)
    text = f"# A test fails\n\n```\npytest tests/test_total.py -k empty\n```\n\n```\nRuntimeError: {library.EMPTY}\n```"
    answer = triage(text, MIDDLE, flags=("--library", "tallykit==old,new", *config(tmp_path)))
    assert rows(answer) == {"old": "reproduced", "new": "clean"}


@pytest.mark.parametrize(
    ("reported", "verdict", "said"),
    [
        ("1.0.0", "not-reproduced", "Ran with `tallykit` 1.0.0 (as reported)."),
        ("0.9.0", "reproduced", "Ran with `tallykit` 1.1.0 (reported: 0.9.0, which could not be used)."),
    ],
)
def test_without_a_library_an_import_gets_the_reported_version_if_it_fits(index, tmp_path, reported, verdict, said):
    index.add(wheel("tallykit", "0.9.0", requires=["torch<2"]))
    text = library.report("peak(torch.ones(2, 3).t())", library.STRIDED).replace("1.1.0", reported)
    answer = triage(text, MIDDLE, flags=config(tmp_path, packages={"tallykit": "tallykit"}))
    assert (answer["verdict"], rows(answer).keys()) == (verdict, {None})
    assert said in answer["comment"].partition("<details")[0]


def test_a_model_from_the_hub_is_there_read_only_and_without_a_network(listener, tmp_path):
    source = f"""
        import os, socket
        from transformers import AutoModel, AutoTokenizer

        assert socket.socket().connect_ex(("127.0.0.1", {listener})) != 0
        assert not os.access(os.environ["HF_HUB_CACHE"], os.W_OK)
        name = "all-MiniLM-L6-v2"
        words = AutoTokenizer.from_pretrained(name)("a word", return_tensors="pt")
        AutoModel.from_pretrained(name)(**words).last_hidden_state.view(5)
    """
    text = issue("It raises.", source, "RuntimeError: shape '[5]' is invalid for input of size 1536")
    assert triage(text, NEW, flags=config(tmp_path))["verdict"] == "needs-repro"
    answer = triage(text, NEW, flags=config(tmp_path, models={"allow": [MODEL]}))
    assert answer["verdict"] == "reproduced", answer["comment"]
    assert f"`{MODEL}` came from the Hugging Face Hub before the run." in answer["comment"]


def test_a_model_over_the_cap_is_not_fetched(tmp_path):
    with real_torch(MIDDLE) as environment, pytest.raises(Unavailable, match=r"take 8\d MB, and the limit is 10 MB"):
        with_models(environment, (HubModel(MODEL, MODEL),), 10, Cache(root=tmp_path), print).__enter__()
    assert not list(tmp_path.rglob("*.json"))
