"""The Ray that a job runs on: the cluster in `RAY_ADDRESS`, else a private one that stays on loopback.

Ray reads some of its settings on import, so other modules import it only inside `ray_session`.
"""

import logging
import math
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from fgray.core.artefact import Folder, claim_folder
from fgray.core.errors import FgrayError
from fgray.core.mirror import discard, is_stored, keep
from fgray.core.progress import log

LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: otherwise Ray binds the outward address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",  # Ray reports even that reports are off
    "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    "NCCL_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_GROWTH_MINUTES = 15
_CLUSTER_FILE = "ray_bootstrap_config.yaml"
_TOKEN = secrets.token_hex(32)  # one for the process, since Ray keeps the first that it reads
_reached: dict[str, float] = {}  # where a cluster stopped growing, so that later stages do not wait again


def on_cluster() -> bool:
    """Whether work goes to a cluster: the one in RAY_ADDRESS, or one that the calling program has joined."""
    if running() and sum(node["Alive"] for node in sys.modules["ray"].nodes()) > 1:
        return True
    return os.environ.get("RAY_ADDRESS", "local") not in ("", "local")


def running() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def verbose() -> bool:
    return log.isEnabledFor(logging.DEBUG)


@contextmanager
def ray_session() -> Iterator[None]:
    """Run a block on Ray. Sessions nest, and a Ray that the caller has started is used as it is."""
    with ExitStack() as stack:
        if on_cluster() or not running():
            stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints there, where results are to go
        if not running():
            _connect() if on_cluster() else _start(stack)
        try:
            yield
        except Exception as error:
            if mistake := users_mistake(error):
                raise mistake from None
            raise


def on_one_machine() -> bool:
    import ray

    return all(node["NodeManagerAddress"] == "127.0.0.1" for node in ray.nodes()) or not on_cluster()


def nodes() -> list[dict[str, float]]:
    """The resources of each live node, once a cluster has grown to what FGRAY_GPUS and FGRAY_CPUS ask."""
    import ray

    for resource in ("GPU", "CPU") if on_cluster() else ():
        wanted = os.environ.get(f"FGRAY_{resource}S") or "0"
        if not wanted.isdecimal():
            raise FgrayError(f"FGRAY_{resource}S is {wanted!r}. Set it to a whole number.")
        if ray.cluster_resources().get(resource, 0) < min(int(wanted), _reached.get(resource, math.inf)):
            _grow(resource, int(wanted))
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _grow(resource: str, wanted: int) -> None:
    """The autoscaler starts nodes for a placement group that does not fit."""
    import ray

    log.info(f"Waiting up to {_GROWTH_MINUTES} minutes for the cluster to have {wanted} {resource}s")
    group = ray.util.placement_group([{resource: 1.0}] * wanted)
    try:
        group.wait(60 * _GROWTH_MINUTES)
    finally:
        ray.util.remove_placement_group(group)
    if not (there := ray.cluster_resources().get(resource)):
        raise FgrayError(f"No {resource} came. Check the cluster's node types, or unset FGRAY_{resource}S.")
    if there < wanted:
        log.warning(f"Going on with {there:g} {resource}s")
        _reached[resource] = there


def gpus() -> int:
    return int(sum(node.get("GPU", 0) for node in nodes()))


def shared_scratch(out: Folder, kind: str) -> Path | None:
    """Where to spool the input of a build. On a cluster that is the output's folder, which every node must see."""
    if not on_cluster():
        return None
    folder = claim_folder(out, kind)
    with ray_session(), ExitStack() as stack:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        (mark := folder / f".{secrets.token_hex(4)}").touch()
        stack.callback(discard, mark)
        keep(mark)
        sees: Any = ray.remote(num_cpus=0)(is_stored)
        for node in (node for node in ray.nodes() if node["Alive"]):
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            if not ray.get(sees.options(scheduling_strategy=there).remote(mark)):
                raise FgrayError(f"The node {node['NodeName']} cannot see {out}. Put it on shared storage.")
    return folder


def _start(stack: ExitStack) -> None:
    token = os.environ.get("RAY_AUTH_TOKEN") or _TOKEN
    stack.enter_context(_environment({**LOOPBACK, "RAY_AUTH_TOKEN": token}))
    import ray
    from ray._private import ray_constants

    ray_constants.ENABLE_RAY_CLUSTER = False  # what the variable sets, should the caller have imported Ray
    with _environment({"HOME": stack.enter_context(_private_home())}):
        stack.callback(ray.shutdown)
        _init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    log.debug(f"Ray's logs are in {ray._private.worker.global_worker.node.get_logs_dir_path()}")


def _connect() -> None:
    """For as long as the process lasts, since a command has several sessions and each connection takes seconds."""
    address = os.environ["RAY_ADDRESS"]
    try:
        _init(address=address)
    except ConnectionError as error:
        raise FgrayError(f"No Ray answers at {address}. Check RAY_ADDRESS, or unset it.") from error


def _init(**options: Any) -> None:
    import ray

    level = logging.INFO if verbose() else logging.ERROR
    ray.init(logging_level=level, log_to_driver=verbose(), **options)
    with suppress(ValueError):  # off the main thread
        # Setting it again displaces Ray's native handler, which answers a plain `kill` with a crash report.
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))


@contextmanager
def _private_home() -> Iterator[str]:
    """A home for Ray's processes that links to all that is in the real one, beside an empty cluster file.

    Without that file Ray probes the cloud providers' metadata addresses, and no setting stops it.
    """
    real = Path.home()
    with suppress(OSError):
        (real / ".cache").mkdir(exist_ok=True)  # so that what workers download outlives the private home
    with tempfile.TemporaryDirectory(prefix="fgray-home-") as home:
        for entry in real.glob("*"):
            if entry.name != _CLUSTER_FILE:
                Path(home, entry.name).symlink_to(entry)
        Path(home, _CLUSTER_FILE).write_text("{}\n")
        yield home


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def users_mistake(error: BaseException | None) -> FgrayError | None:
    """The FgrayError that a worker raised, out of the layers that Ray wraps it in."""
    while error is not None and type(error) is not FgrayError:
        failures = getattr(error, "worker_failures", {})
        error = getattr(error, "cause", None) or next(iter(failures.values()), None) or error.__cause__
    return error if isinstance(error, FgrayError) else None
