"""Pretrained models, from a folder or the Hugging Face hub."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fgray.core.errors import FgrayError, needing_room
from fgray.core.progress import log

_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]


def quiet_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()


def pretrained_folder(name: str, needs: Sequence[str] = ("config.json", "*.safetensors")) -> Path:
    """The folder of a model. The hub is contacted only while the cache lacks a file matching `needs`."""
    files = [*_FILES, *needs]
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser().resolve()
    from huggingface_hub import snapshot_download

    def lacking(folder: Path) -> list[str]:
        return [pattern for pattern in needs if not any(folder.glob(pattern))]

    with suppress(OSError, ValueError):
        if not lacking(cached := Path(snapshot_download(name, allow_patterns=files, local_files_only=True))):
            return cached
    log.info(f"Downloading {name}")
    try:
        with needing_room(f"the model {name!r} to HF_HOME"):
            folder = Path(snapshot_download(name, allow_patterns=files))
    except FgrayError:
        raise
    except Exception as error:  # the hub's client, its HTTP library and its file store each have their own
        raise FgrayError(
            f"Cannot get the model {name!r} ({type(error).__name__}). "
            "Check its name and the connection to huggingface.co, or give a folder that holds it."
        ) from error
    if missing := lacking(folder):
        raise FgrayError(
            f"The model {name!r} came without {missing[0]}. Check the connection, or name another."
        )
    return folder
