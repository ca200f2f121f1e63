import pytest

from tests.servers import free_port, uvicorn
from tests.web.gateway.rig import ORIGIN, ROOT


@pytest.fixture(scope="session")
def site():
    port = free_port()
    with uvicorn(ORIGIN, port, "--no-proxy-headers", cwd=ROOT):
        yield port
