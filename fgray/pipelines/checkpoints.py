"""DeepSpeed's resume checkpoints, kept track of by Ray Train. Every worker calls each function."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import ray.train
import torch.distributed as dist

from fgray.core.mirror import Mirrored, discard, fetch, keep

_TAG = "state"
_UNIVERSAL = "universal"


class Saved(NamedTuple):
    folder: Path
    universal: bool  # whether it is to be loaded in the form that suits any number of workers

    def load(self, engine: Any) -> int:
        """Restore the engine, and give the number of steps done."""
        _, state = engine.load_checkpoint(str(self.folder), tag=_UNIVERSAL if self.universal else _TAG)
        return state["done"]


def save(engine: Any, checkpoints: Path, done: int) -> None:
    folder = checkpoints / f"step-{done}"
    discard(folder)  # another number of workers may have died while they wrote it
    dist.barrier()
    (folder / _TAG).mkdir(parents=True, exist_ok=True)
    engine.save_checkpoint(str(folder), tag=_TAG, client_state={"done": done})
    dist.barrier()
    keep(folder)
    dist.barrier()
    if isinstance(folder, Mirrored):
        shutil.rmtree(folder, ignore_errors=True)
    checkpoint = None
    if dist.get_rank() == 0:
        checkpoint = ray.train.Checkpoint(f"{folder}")
        checkpoint.set_metadata({"workers": dist.get_world_size()})
    ray.train.report(
        {"step": done}, checkpoint, checkpoint_upload_mode=ray.train.CheckpointUploadMode.NO_UPLOAD
    )


def latest(checkpoints: Path) -> Saved | None:
    """The last checkpoint, converted if another number of workers wrote it."""
    checkpoint = ray.train.get_checkpoint()
    if checkpoint is None:
        return None
    folder = checkpoints / Path(checkpoint.path).name
    saved = Saved(folder, checkpoint.get_metadata()["workers"] != dist.get_world_size())
    fetch(folder)
    dist.barrier()
    if saved.universal and dist.get_rank() == 0:
        convert = [sys.executable, "-m", "deepspeed.checkpoint.ds_to_universal", "--inject_missing_state"]
        subprocess.run(
            [*convert, "--input_folder", folder / _TAG, "--output_folder", folder / _UNIVERSAL], check=True
        )
        keep(folder / _UNIVERSAL)
    dist.barrier()
    fetch(folder / _UNIVERSAL)
    return saved
