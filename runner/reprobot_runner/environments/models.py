"""Fetches models from the Hugging Face Hub before a run, so that a sandbox can read them with no network."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from reprobot_core.errors import Fault
from reprobot_core.report import HubModel
from reprobot_core.text import shorten
from reprobot_runner import cancellation
from reprobot_runner.cache.store import Cache
from reprobot_runner.errors import Unavailable, without_secrets
from reprobot_runner.installers.installation import digest
from reprobot_runner.sandboxes.interface import Environment

# Weights as safetensors, configs and tokenizers. Neither code nor pickles are fetched.
_WANTED = re.compile(r"(?!(?:onnx|openvino|coreml)/)[\w./-]+\.(?:safetensors|json|txt|model|spm|jinja|tiktoken)")


@contextmanager
def with_models(
    environment: Environment, models: tuple[HubModel, ...], most_mb: int, cache: Cache, say: Callable[[str], None]
) -> Iterator[Environment]:
    """Yield the environment with these models in a read-only Hub cache, and with the Hub's client set offline."""
    if not models:
        yield environment
        return

    def fetch(folder: Path) -> None:
        say(f"Fetching {', '.join(model.repository for model in models)} from the Hugging Face Hub")
        _fetch(models, folder, most_mb)

    with cache.entry(f"models-{digest((sorted(models, key=str), most_mb))}", fetch) as folder:
        offline = {"HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1", "TRANSFORMERS_OFFLINE": "1"}
        yield replace(
            environment, folders=(*environment.folders, folder), variables=(*environment.variables, *offline.items())
        )


def _fetch(models: tuple[HubModel, ...], folder: Path, most_mb: int) -> None:
    # It is slow to import, and few reports need it.
    import huggingface_hub as hub

    # Issue code can read what is fetched, so the runner's own token must not open a private model.
    api = hub.HfApi(token=False)
    try:
        files = {
            (repository, name): hub.get_hf_file_metadata(hub.hf_hub_url(repository, name), token=False).size
            for repository in sorted({model.repository for model in models})
            for name in api.list_repo_files(repository)
            if _WANTED.fullmatch(name)
        }
        _check_size(files, most_mb)
        for repository, name in files:
            cancellation.check()
            api.hf_hub_download(repository, name, cache_dir=folder)
    except Fault:
        raise
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        said = shorten(without_secrets(f"{type(error).__name__}: {error}"), 200)
        raise Fault(
            f"Fetching a model failed: {said}", "Check that it is public, and that the runner can reach the Hub."
        ) from None
    for model in models:
        if model.name != model.repository:
            (folder / _folder_name(model.name)).symlink_to(_folder_name(model.repository))


def _check_size(files: dict[tuple[str, str], int | None], most_mb: int) -> None:
    names = ", ".join(sorted({repository for repository, _ in files}))
    if None in files.values():
        raise Unavailable(f"The Hub does not say how large {names} is", "Use a model whose size it gives.")
    if (size := sum(filter(None, files.values()))) > most_mb << 20:
        raise Unavailable(
            f"The files of {names} take {size >> 20} MB, and the limit is {most_mb} MB",
            "Use a smaller model, or raise `models.max-mb` in the config.",
        )


def _folder_name(repository: str) -> str:
    return f"models--{repository.replace('/', '--')}"
