"""Training workers on one machine meet through a file.

Ray Train has them meet at torch's TCP store, which listens on every interface with no guard, and which asks the
DNS server for its clients' names. Ray has no setting for that, so this replaces one step of its backend.
"""

import os
from dataclasses import dataclass
from typing import Any

import ray.train
from ray.train.torch import config as ray_torch


@dataclass
class FileRendezvous(ray_torch.TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(ray_torch._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        address = f"file://{backend_config.folder}/{os.urandom(8).hex()}"  # a new one for each restart
        worker_group.execute(_join, backend_config.backend, address)


def _join(backend: str, address: str) -> None:
    context = ray.train.get_context()
    ray_torch._set_torch_distributed_env_vars()
    ray_torch._setup_torch_process_group(backend, context.get_world_rank(), context.get_world_size(), address)
