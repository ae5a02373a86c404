import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from reprobot import config
from reprobot.action.bootstrap import ROOT
from reprobot.config.mistakes import keys
from reprobot.config.schema import schema
from reprobot.planning.defaults import PACKAGES, Defaults
from reprobot_core import settings
from reprobot_core.errors import Fault
from reprobot_core.plan import Target

FROZEN = Path(__file__).parent / "frozen/version-1.yml"
TEMPLATE = ROOT / "bot/reprobot/templates/config.yml"


def parse(text):
    return config.parse(text.encode(), "reprobot.yml")


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "run:\n  # timeout: 5\n", TEMPLATE.read_text()])
def test_nothing_said_means_the_defaults(text):
    assert parse(text) == config.load(None)
    assert parse(text).defaults() == Defaults()


def test_the_defaults_run_no_strangers_code():
    assert config.load(None).runners.cpu.who == "contributors"
    assert parse("runners: {cuda: {runs-on: gpu}}").runners.cuda.who == "approved"


def test_a_version_1_file_keeps_its_meaning():
    loaded = config.load(FROZEN)
    assert loaded.defaults() == Defaults(
        devices=("cpu", "cuda"),
        targets=(*map(Target, ("2.10", "2.9.1", "latest", "nightly")), Target("main", "/opt/main/bin/python")),
        pick_versions=False,
        packages=(*(pair for pair in PACKAGES if pair[0] != "timm"), ("yaml", "PyYAML")),
        timeout=60,
        repeat=2,
        investigations=("repeat", "ladder", "numerics", "bisect", "reduce"),
        budget=300,
        most_cells=50,
        settings=settings.RunnerSettings(
            sandbox="docker",
            docker_image="sandbox:1",
            docker_runtime="runsc",
            cpu_sources=(
                settings.Source("conda-forge"),
                settings.Source("index", "https://wheels.example/nightly", True),
            ),
            cuda_sources=(settings.Source("pypi"),),
            limits=settings.Limits(memory_mb=4096, processes=256, disk_mb=1024, output_kb=32),
            cache_gb=100,
            fork=False,
            parallel=3,
            test_tree=settings.TestTree(
                git="https://git.example/tensors", tag="release-{version}", packages=("pytest",)
            ),
        ),
    )
    assert (loaded.bot_login, loaded.runners.cuda.runs_on, loaded.sweep.issues) == ("triage-app[bot]", ("large",), 7)
    assert (loaded.labels.of_finding("crash"), loaded.labels.of_decision("wontfix")) == ((), "declined")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\u00a0").encode(),
        lambda text: text.replace("\n", "  \n").rstrip().encode(),
    ],
    ids=["BOM", "UTF-16", "BOM and CRLF", "no-break spaces", "trailing spaces"],
)
def test_how_it_was_saved_makes_no_difference(saved):
    assert config.parse(saved(FROZEN.read_text()), "reprobot.yml") == config.load(FROZEN)


def test_a_bare_word_means_what_its_key_needs():
    loaded = parse("torch: {versions: 2.10}\nrun: {fork: off}\nlabels: {run: on}\nrunners: {cpu: {runs-on: [no, 010]}}")
    assert loaded.torch.versions == ("2.10",)
    assert (loaded.run.fork, loaded.labels.run, loaded.runners.cpu.runs_on) == (False, "on", ("no", "010"))


def test_anchors_and_merges_work():
    loaded = parse("runners:\n  cpu: &cpu {runs-on: shared, who: everyone}\n  cuda: {<<: *cpu, who: approved}")
    assert (loaded.runners.cuda.runs_on, loaded.runners.cuda.who) == (("shared",), "approved")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nrun:\n  timout: 3", "line 3: `run.timout` is not a key. The nearest is `timeout`"),
        ("runners: {cpu: {runs_on: a}}", "`runners.cpu.runs_on` is not a key. The nearest is `runs-on`"),
        ("run:\ntimeout: 3", "line 2: `timeout` is not a key. Did you mean `run.timeout`?"),
        ("sandbox: {kind: Dokcer}", "`sandbox.kind` cannot be `Dokcer`. The nearest is `docker`"),
        ("run:\n  investigations:\n  - repeat\n  - bisection", "line 4: `run.investigations` cannot be `bisection`"),
        ("labels: {findings: {regresion: a}}", "`labels.findings.regresion` is not a key. The nearest is `regression`"),
        ("sweep: {issues: 999}", "The nearest valid value is 256."),
        ("run: {timeout: 2m}", "`run.timeout` cannot be `2m`. It should be a whole number"),
        ("run: {fork: maybe}", "It should be true or false."),
        ("torch:\n  versions: 2.8, 2.9", "`torch.versions` cannot be `2.8, 2.9`. It should be a release such as"),
        ("runners: {cuda: {who: everyone}}", "`runners.cuda.runs-on` is missing"),
        ("torch: {sources: {cpu: [{kind: index}]}}", "`torch.sources.cpu` should have a `url`"),
        ("sweep: {nightly: on}", "should have an index with `nightly: true`"),
        ("torch: {pick-versions: no}", "should have `versions` or `interpreters`"),
        (f"labels: {{run: {'x' * 51}}}", "at most 50 characters"),
        ("run: {repeat: 1}\nrun: {timeout: 1}", "line 2: `run` is given twice"),
        ("packages:\n  yaml: PyYAML=6", "line 2: `packages.yaml` cannot be `PyYAML=6`. It should be a package's name"),
        ("test-tree: {path: /tree, packages: [./local]}", "`test-tree.packages` cannot be `./local`"),
        ("version: 2\nnovelty: 1", "this reprobot reads version 1"),
        ("run:\n\ttimeout: 3", "line 2: this is not valid YAML"),
        ("run: &loop [*loop]", "is not valid YAML"),
        ("run: \x00", "is not valid YAML"),
        ("just words", "It should be a block of `key: value` lines."),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(text, message):
    with pytest.raises(Fault) as raised:
        parse(text)
    assert str(raised.value).startswith("reprobot.yml")
    assert message in str(raised.value)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(Fault, match=r"absent\.yml: No such file"):
        config.load(tmp_path / "absent.yml")
    with pytest.raises(Fault, match="line 2: this is not UTF-8"):
        config.parse("\nlabels: {run: à faire}".encode("cp1252"), "reprobot.yml")


def test_the_templates_commented_keys_are_valid():
    loaded = parse(re.sub(r"(?m)^( *)# ( *[a-z-]+:( .*)?)$", r"\1\2", TEMPLATE.read_text()))
    assert loaded.runners.cuda and loaded.test_tree


def test_the_schema_is_current():
    written = json.loads((ROOT / "reprobot.schema.json").read_text())
    assert written == schema(), "run: python -m reprobot.config.schema > reprobot.schema.json"


@pytest.mark.parametrize("path", [*ROOT.glob("examples/*.yml"), TEMPLATE, FROZEN], ids=lambda path: path.name)
def test_the_loader_and_the_schema_accept_every_example(path):
    assert config.load(path).version == 1
    jsonschema.validate(yaml.safe_load(path.read_text()), schema())


def test_the_schema_refuses_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"run": {"timout": 1}}, schema())


def test_every_key_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in keys() if not re.search(rf"[`.]{key[-1]}[`.]", page)] == []


def test_reading_a_config_does_not_import_pygithub():
    subprocess.run([sys.executable, "-c", "import sys, reprobot.config; sys.exit('github' in sys.modules)"], check=True)
