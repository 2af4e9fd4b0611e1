"""Deploying whatever a work folder holds."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fgray.core.artefact import Folder, find_artefact, local_folder
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.pipelines.runtime import on_cluster, ray_session, resources, running, verbose

_HOST = "127.0.0.1"
_KINDS = ("index", "model", "detector")
_NAME = "fgray"


def serve(work: Folder, *, port: int = 8000) -> None:
    """Serve until interrupted."""
    with suppress(KeyboardInterrupt), serving(work, port=port) as address:
        log.info(f"Serving {work} at {address}. The API is described at {address}/docs. Ctrl-C stops it.")
        threading.Event().wait()


@contextmanager
def serving(work: Folder, *, port: int = 8000) -> Iterator[str]:
    """Serve while the block runs. Yields the address, once every deployment is ready."""
    found = (find_artefact(local_folder(work) / kind, kind) for kind in _KINDS)
    folders = {artefact.manifest.kind: artefact.folder for artefact in found if artefact}
    if not folders:
        raise FgrayError(
            f"{work} holds no index/, model/ or detector/. Give the --out folder of `fgray run`."
        )
    if not on_cluster():
        _check_free(port)
    log.info(f"Starting the {', '.join(folders)}")
    outlives_us = on_cluster() or running()
    with ray_session():
        from ray import serve

        logging.getLogger("ray.serve").disabled = not verbose()
        level = logging.INFO if verbose() else logging.CRITICAL
        logs = {"log_level": logging.getLevelName(level), "enable_access_log": verbose()}
        serve.start(http_options={"host": _HOST, "port": port}, logging_config=logs)
        try:
            serve.run(_application(folders), name=_NAME, logging_config=logs)
            yield f"http://{_HOST}:{port}"
        finally:
            if outlives_us:
                others = set(serve.status().applications) - {_NAME}
                serve.delete(_NAME) if others else serve.shutdown()


def _check_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise FgrayError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from None


def _application(folders: dict[str, Path]) -> Any:
    import ray

    from fgray.serving.deployments import Detection, Generation, Retrieval
    from fgray.serving.ingress import Ingress

    # Fractions always fit: Serve waits for ever on a replica that asks for more than there is.
    cores = min(int(node["Resources"]["CPU"]) for node in ray.nodes() if node["Resources"].get("CPU"))
    replica = {
        "num_cpus": 0.25,
        "num_gpus": 0.25 if resources()[1] else 0,
        "runtime_env": {"env_vars": {"OMP_NUM_THREADS": str(max(1, cores))}},
    }
    deployments = {
        "index": (Retrieval, ()),
        "model": (Generation, ()),
        "detector": (Detection, (folders.get("model"),)),
    }
    handles = {
        kind: deployment.options(ray_actor_options=replica).bind(folders[kind], *more)  # type: ignore[attr-defined]
        for kind, (deployment, more) in deployments.items()
        if kind in folders
    }
    return Ingress.options(ray_actor_options={"num_cpus": 0}).bind(handles)  # type: ignore[attr-defined]
