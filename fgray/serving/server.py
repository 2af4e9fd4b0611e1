"""Starting and stopping a server."""

import logging
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import get_args

from pydantic import ValidationError

from fgray.checking.options import DEFAULT_JUDGE
from fgray.core.artefact import Folder
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.pipelines.runtime import on_cluster, ray_session, running, verbose
from fgray.serving.guard import is_loopback, key_digest
from fgray.serving.plan import Plan, Route

NAME = "fgray"


def serve(
    work: Folder | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    only: Sequence[str] = (),
    replicas: int = 2,
    judge: str = DEFAULT_JUDGE,
) -> None:
    """Serve what a work folder holds, or else the built-in detector, until interrupted."""
    try:
        plan = Plan.model_validate(
            {"work": work and f"{work}", "only": only, "replicas": replicas, "judge": f"{judge}"}
        )
    except ValidationError:
        raise FgrayError(f"Serve at least 1 replica, of any of: {', '.join(get_args(Route))}.") from None
    with suppress(KeyboardInterrupt), serving(plan, host=host, port=port) as address:
        log.info(f"The page is at {address}, and the API's description at {address}/docs. Ctrl-C stops them.")
        log.info(f"Prometheus metrics, for callers with Ray's token: {', '.join(metrics_addresses())}")
        threading.Event().wait()


@contextmanager
def serving(plan: Plan, *, host: str = "127.0.0.1", port: int = 8000) -> Iterator[str]:
    """Serve while the block runs. Yields the address, once every deployment is ready."""
    digest = key_digest(needed=not is_loopback(host))
    if not on_cluster():
        _check_free(host, port)
    arguments = plan.arguments()
    log.info(f"Starting to serve: {', '.join(arguments)}")
    outlives_us = on_cluster() or running()
    with ray_session():
        from ray import serve

        from fgray.serving.application import application

        logging.getLogger("ray.serve").disabled = not verbose()
        level = logging.INFO if verbose() else logging.CRITICAL
        logs = {"log_level": logging.getLevelName(level), "enable_access_log": verbose()}
        serve.start(http_options={"host": host, "port": port}, logging_config=logs)
        try:
            try:
                serve.run(application(plan, arguments, digest), name=NAME, logging_config=logs)
            except RuntimeError as error:
                log.debug(error)
                cause = (
                    str(error).strip().splitlines()[-1].removeprefix(f"{FgrayError.__module__}.FgrayError: ")
                )
                raise FgrayError(f"A deployment could not start: {cause}") from None
            yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        finally:
            if outlives_us:
                others = set(serve.status().applications) - {NAME}
                serve.delete(NAME) if others else serve.shutdown()


def metrics_addresses() -> list[str]:
    import ray

    live = (node for node in ray.nodes() if node["Alive"])
    return [f"http://{node['NodeManagerAddress']}:{node['MetricsExportPort']}/metrics" for node in live]


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise FgrayError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Change --host or --port."
        ) from None
