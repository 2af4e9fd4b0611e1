import os
from pathlib import Path

import psutil
import pytest

from fgray.core.errors import FgrayError
from fgray.pipelines import runtime
from fgray.pipelines.runtime import ray_session


@pytest.fixture(scope="module")
def daemons(shared_ray):
    """The processes that Ray started: its store, its node manager and its dashboard."""
    found = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    names = ("gcs_server", "raylet", "dashboard.py")
    return [
        next(each for each in found if any(Path(part).name == name for part in each.cmdline()[:3]))
        for name in names
    ]


def test_rays_processes_have_the_settings_that_keep_them_on_loopback(daemons):
    for daemon in daemons:
        environment = daemon.environ()
        assert environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
        assert environment["RAY_USAGE_STATS_ENABLED"] == "0"
        assert environment["RAY_USAGE_STATS_REPORT_URL"] == "disabled://"
        assert environment["GLOO_SOCKET_IFNAME"] in ("lo", "lo0")
        assert environment["HOME"] != os.environ["HOME"]
        assert Path(environment["HOME"], "ray_bootstrap_config.yaml").read_text().strip() == "{}"


def test_rays_processes_listen_and_connect_only_on_loopback(daemons):
    sockets = [socket for daemon in daemons for socket in daemon.net_connections("inet")]
    assert any(socket.status == psutil.CONN_LISTEN for socket in sockets)
    addresses = {end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end}
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_workers_reach_the_real_homes_files_and_it_gets_no_cluster_file(shared_ray):
    import ray

    cache = ray.get(ray.remote(lambda: (Path.home() / ".cache").resolve()).remote())
    assert cache == (Path.home() / ".cache").resolve()
    assert not (Path.home() / "ray_bootstrap_config.yaml").exists()


def test_a_workers_error_reaches_the_user_as_itself(shared_ray):
    import ray

    @ray.remote
    def fail():
        raise FgrayError("Mend this.")

    with pytest.raises(FgrayError) as error, ray_session():
        ray.get(fail.remote())
    assert str(error.value) == "Mend this."


def test_a_cluster_that_cannot_grow_is_waited_for_once(shared_ray, monkeypatch):
    asked, grow = [], runtime._grow
    monkeypatch.setattr(runtime, "on_cluster", lambda: True)
    monkeypatch.setattr(runtime, "_GROWTH_MINUTES", 0.01)
    monkeypatch.setattr(runtime, "_reached", {})
    monkeypatch.setattr(runtime, "_grow", lambda *wanted: (asked.append(wanted), grow(*wanted)))
    monkeypatch.setenv("FGRAY_CPUS", "500")
    assert runtime.nodes() == runtime.nodes()
    assert asked == [("CPU", 500)]
