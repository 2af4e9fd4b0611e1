"""The Ray Serve application: autoscaled deployments behind one ingress."""

import math
from typing import Any

from ray import serve

from fgray.pipelines.runtime import nodes
from fgray.serving import deployments
from fgray.serving.guard import key_digest
from fgray.serving.ingress import Ingress
from fgray.serving.plan import Plan, Route

# Each with the requests that one replica takes at once. As many again may wait, and the rest get 503.
_REPLICAS: dict[Route, tuple[type, int]] = {
    "retrieve": (deployments.Retrieval, 128),
    "generate": (deployments.Generation, 64),
    "detect": (deployments.Detection, 64),
    "check": (deployments.Checking, 16),
    "rate": (deployments.Rating, 32),
}
_INGRESS_REQUESTS = 4096  # more than the deployments accept, so that it is free to refuse the rest at once


def build(args: Plan) -> Any:
    """For a Serve config. That chooses the address, so this always asks for a key."""
    digest = key_digest(needed=True)
    return application(args, args.arguments(), digest)


def application(plan: Plan, arguments: dict[Route, tuple[Any, ...]], digest: bytes | None) -> Any:
    resources = _resources(plan, len(arguments) * plan.replicas)
    handles = {}
    for route, given in arguments.items():
        replica, requests = _REPLICAS[route]
        handles[route] = serve.deployment(
            replica,
            ray_actor_options=resources,
            max_ongoing_requests=requests,
            max_queued_requests=requests,
            autoscaling_config=_autoscaling(plan, requests // 2),
        ).bind(*given)
    ingress: Any = serve.deployment(
        serve.ingress()(Ingress),
        ray_actor_options={"num_cpus": 0},
        max_ongoing_requests=_INGRESS_REQUESTS,
        autoscaling_config=_autoscaling(plan, 512),
    )
    return ingress.bind(handles, digest)


def _autoscaling(plan: Plan, target: int) -> dict[str, Any]:
    return {
        "min_replicas": 1,
        "max_replicas": plan.replicas,
        "target_ongoing_requests": target,
        "upscale_delay_s": plan.upscale_seconds,
        "downscale_delay_s": plan.downscale_seconds,
        "look_back_period_s": min(plan.upscale_seconds, 10) + 1,
    }


def _resources(plan: Plan, replicas: int) -> dict[str, Any]:
    """By default the replicas share the machines. Serve would wait for ever on one that does not fit."""
    live = nodes()

    def share(resource: str, most: float) -> float:
        return min(most, math.floor(100 * sum(node.get(resource, 0) for node in live) / (replicas + 2)) / 100)

    cores = plan.cpus or min((node["CPU"] for node in live if node.get("CPU")), default=1)
    return {
        "num_cpus": plan.cpus or share("CPU", 0.25),
        "num_gpus": share("GPU", 0.25) if plan.gpus is None else plan.gpus,
        # OpenMP's idle threads would spin on the cores that another replica needs.
        "runtime_env": {"env_vars": {"OMP_NUM_THREADS": str(math.ceil(cores)), "GOMP_SPINCOUNT": "20000"}},
    }
