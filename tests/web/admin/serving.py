import contextlib
import threading

import uvicorn

from tests.servers import free_port, wait_until


@contextlib.contextmanager
def in_a_thread(app, **options):
    """Runs an app in a real uvicorn, in this process, so that a test can also reach its gate. Yields the address."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, timeout_graceful_shutdown=1, **options))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()
