"""A worker node with one CPU, as `ray.cluster_utils` makes them. `ray start` will not join a loopback cluster."""

import os
import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

node = Node(
    RayParams(
        gcs_address=sys.argv[1],
        node_ip_address="127.0.0.1",
        num_cpus=1,
        num_gpus=0,
        object_store_memory=200_000_000,
        min_worker_port=0,
        max_worker_port=0,
        node_manager_port=0,
        dashboard_agent_listen_port=None,
        include_log_monitor=False,
        runtime_env_dir_name=f"runtime-{os.getpid()}",  # or it would unpack a job over the head's copy
    )
)
signal.pause()
