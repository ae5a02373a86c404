"""What the config tells the planner."""

from dataclasses import dataclass

from reprobot_core.library import Library
from reprobot_core.plan import Target
from reprobot_core.settings import RunnerSettings
from reprobot_core.vocabulary import Device, Investigation

# Import name and distribution.
PACKAGES = (
    ("PIL", "pillow"),
    ("einops", "einops"),
    ("expecttest", "expecttest"),
    ("matplotlib", "matplotlib"),
    ("onnx", "onnx"),
    ("onnxruntime", "onnxruntime"),
    ("onnxscript", "onnxscript"),
    ("pandas", "pandas"),
    ("psutil", "psutil"),
    ("pytest", "pytest"),
    ("safetensors", "safetensors"),
    ("scipy", "scipy"),
    ("sklearn", "scikit-learn"),
    ("timm", "timm"),
    ("torchaudio", "torchaudio"),
    ("torchvision", "torchvision"),
    ("tqdm", "tqdm"),
    ("transformers", "transformers"),
)


@dataclass(frozen=True)
class Defaults:
    # The devices that have a runner.
    devices: tuple[Device, ...] = ("cpu",)
    # Tested on every report, beside those that the report calls for. A name may be "2.9", "latest" or "nightly".
    targets: tuple[Target, ...] = ()
    # False tests `targets` alone, as a runner without a network must.
    pick_versions: bool = True
    packages: tuple[tuple[str, str], ...] = PACKAGES
    timeout: int = 120
    repeat: int = 1
    investigations: tuple[Investigation, ...] = (
        "repeat",
        "ladder",
        "numerics",
        "bisect",
        "stack",
        "culprit",
        "reduce",
        "test",
    )
    budget: int = 600
    most_cells: int = 120
    settings: RunnerSettings = RunnerSettings()
    library: Library | None = None
    # The models from the Hugging Face Hub that a script may load. A name may hold `*`.
    models: tuple[str, ...] = ()
    # The dated nightlies that the sources have now, oldest first. The caller of the planner looks them up.
    nightlies: tuple[str, ...] = ()
