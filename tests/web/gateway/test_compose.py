"""The compose file's gates, Redis and balancer, on loopback instead of in containers."""

import contextlib

import redis
import yaml

from tests.servers import free_port, need, nginx, redis_server, running, stop, wait_until
from tests.web.gateway.rig import ROOT, TOKEN, ask, gateway, punish, shipped

SERVICES = yaml.safe_load((ROOT / "server/compose.yaml").read_text())["services"]


def test_the_gates_trust_the_balancer_alone_and_publish_no_port():
    address = SERVICES["balancer"]["networks"]["default"]["ipv4_address"]
    assert {SERVICES[name]["environment"]["FLYGATE_TRUSTED_PROXIES"] for name in ("gate-a", "gate-b")} == {address}
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["balancer"]


def test_redis_has_a_lesson_on_disk_before_it_answers(tmp_path):
    program, *settings = SERVICES["redis"]["command"]
    port = free_port()
    command = [need(program), *settings, "--bind", "127.0.0.1", "--port", port]
    with running(command, port, cwd=tmp_path) as server, redis.Redis(port=port, host="127.0.0.1") as client:
        assert client.config_get("appendfsync") == {"appendfsync": "always"}
        client.set("lesson", "kept")
        server.kill()
    with running(command, port, cwd=tmp_path), redis.Redis(port=port, host="127.0.0.1") as client:
        wait_until(lambda: not client.info("persistence")["loading"])
        assert client.get("lesson") == b"kept"


def test_a_lesson_reaches_both_gates_and_either_may_stop(site, tmp_path):
    port = free_port()
    redis_port = free_port()
    options = {
        "upstream": f"http://127.0.0.1:{site}",
        "memory": f"redis://127.0.0.1:{redis_port}/0",
        "trusted_proxies": "127.0.0.1",
        "mode": "enforce",
        "admin_token": TOKEN,
    }
    assert {f"FLYGATE_{name.upper()}" for name in options} == set(SERVICES["gate-a"]["environment"])
    with contextlib.ExitStack() as stack:
        stack.enter_context(redis_server(redis_port, tmp_path))
        a, b = (stack.enter_context(gateway(**options)) for _ in range(2))
        places = {"gate-a:8080": a.port, "gate-b:8080": b.port, "80;": f"{port};"}
        config = shipped("balancer.conf", {old: f"127.0.0.1:{new}" for old, new in places.items()})
        stack.enter_context(nginx(config, port, tmp_path))
        punish(a.port, "/bait")
        wait_until(lambda: ask(b.port, "/bait").status == 403)
        stop(a)
        assert {ask(port, "/bait", source="127.0.0.8").status for _ in range(4)} == {403}
        report = ask(port, "/about", {"X-Forwarded-For": "192.0.2.1"}, source="127.0.0.2").json()
        assert dict(report["headers"])["x-real-ip"] == "127.0.0.2"
