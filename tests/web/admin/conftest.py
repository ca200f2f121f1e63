import contextlib
import secrets

import httpx
import pytest

from flygate import FlyGate, Gate
from server.demo_blog import blog
from tests.web.admin.serving import in_a_thread


@pytest.fixture
def token():
    return secrets.token_urlsafe(16)


@pytest.fixture
def memory(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def gate(memory):
    with Gate(memory=memory) as gate:
        yield gate


@pytest.fixture
def serve():
    with contextlib.ExitStack() as servers:
        yield lambda app, **options: servers.enter_context(in_a_thread(app, **options))


@pytest.fixture
def address(gate, token, serve):
    return serve(FlyGate(blog, gate=gate, admin_token=token))


@pytest.fixture
def site(address):
    with httpx.Client(base_url=address, timeout=30, verify=False) as client:  # Loading certificates is slow.
        yield client


@pytest.fixture
def api(address, token):
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{address}/_flygate/", headers=headers, timeout=30, verify=False) as client:
        yield client


@pytest.fixture
def damaged(gate, memory):
    """Within this context the memory is not a database."""

    @contextlib.contextmanager
    def context():
        with gate._syncer.lock:
            sound = memory.read_bytes()
            memory.write_bytes(b"not a database" * 100)
        try:
            yield
        finally:
            with gate._syncer.lock:
                memory.write_bytes(sound)

    return context
