from pathlib import Path

import pytest

from reprobot_core.results import Build
from reprobot_core.settings import Limits
from reprobot_runner.execution.smoke_test import diagnose
from reprobot_runner.sandboxes.interface import Environment, Execution, Spec

SPEC = Spec(Environment(Build("2.8.0", "2.8.0", "3.11", "PyPI", "12.8"), "key", Path("python"), ()), "cuda", Limits())


def proof(code, output, *events):
    return Execution("exited", code, "", 1.0, output, events)


def test_a_free_gpu_is_no_fault():
    assert diagnose(proof(0, "", {"free_mb": 7000, "total_mb": 8000}), SPEC, "docker") is None


@pytest.mark.parametrize(
    ("execution", "cause", "remedy"),
    [
        (proof(0, "", {"free_mb": 900, "total_mb": 8000}), "900 of 8000 MB are free", "nvidia-smi"),
        (
            proof(1, "CUDA error: out of memory\nAdvice.", {"step": "compute"}),
            "full: CUDA error: out",
            "GPU of its own",
        ),
        (proof(1, "RuntimeError: driver too old", {"step": "compute"}), "cannot use GPU 0", "new enough"),
        (proof(1, "No working C++ compiler\nAdvice.", {"step": "compile"}), "No working C++", "install g++"),
        (proof(1, "\x1b[31mImportError: libm", {"step": "import"}), "sandbox: ImportError: libm", "doctor"),
    ],
)
def test_a_failed_proof_names_its_cause_and_remedy(execution, cause, remedy):
    fault = diagnose(execution, SPEC, "bubblewrap")
    assert cause in fault.cause
    assert remedy in fault.remedy
