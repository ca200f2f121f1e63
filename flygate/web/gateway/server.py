"""Checks the options, then runs the workers."""

import asyncio
import contextlib
import errno
import gc
import logging.config
import os
import signal
import socket
import stat
import sys

import uvicorn

from flygate.errors import InputError
from flygate.gate.options import mode_setting, setting
from flygate.memory.ledger import DEFAULT_LOCATION, IN_PROCESS
from flygate.memory.location import open_store
from flygate.signals import survive_hangup
from flygate.web.gateway.answers import logger
from flygate.web.gateway.app import Gateway, start_worker
from flygate.web.gateway.app_connection import AppConnection
from flygate.web.gateway.http.connection import Connection
from flygate.web.gateway.options import Options
from flygate.web.gateway.subrequests import ProxyConnection
from flygate.web.gateway.wrapped import load_app
from flygate.web.gateway.wsgi import WSGIAdapter


def is_news(record: logging.LogRecord) -> bool:
    if record.name.startswith("uvicorn") and record.levelno < logging.WARNING:
        # The rest includes each websocket's query, which often holds a token.
        return str(record.msg).startswith(("Received SIG", "Child process"))
    # uvicorn says how many responses it cut off at shutdown, and then adds a traceback for each.
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


KEEP_ALIVE_SECONDS = 125  # Longer than nginx, Caddy and Traefik keep an idle connection, so they close it first.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s [%(process)d] %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": [is_news]}},
    "loggers": {
        "flygate": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
    },
}


def serve(options: Options) -> None:
    logging.config.dictConfig(LOGGING)
    survive_hangup()
    try_address(options)
    check(options)
    upstreams = ", ".join(f"{site} at {origin}" if site else str(origin) for site, origin in options.upstreams.items())
    target = options.app or upstreams or f"{options.forward_auth}, by forward auth,"
    logger.info("Guarding %s on %s, in mode %s.", target, options.address, mode_setting(None))
    is_asgi = bool(options.app) and not isinstance(load_app(options.app), WSGIAdapter)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn raises it again after a clean shutdown.
    uvicorn.run(
        f"{start_worker.__module__}:{start_worker.__name__}",
        factory=True,
        interface="asgi3",
        lifespan="on",
        host=options.host,
        port=options.port,
        uds=options.uds or None,
        workers=options.workers,
        http=_connection_class(options),
        ws="auto" if is_asgi else "none",
        proxy_headers=False,  # uvicorn would believe X-Forwarded-For from any loopback peer.
        server_header=False,
        access_log=False,
        log_config=LOGGING,
        timeout_worker_healthcheck=60,  # A busy host may take longer than uvicorn's 5 s to start a worker.
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=options.grace,  # type: ignore[arg-type]
    )


def _connection_class(options: Options) -> type[Connection]:
    if options.forward_auth:
        return ProxyConnection
    return AppConnection if options.app else Connection


def check(options: Options) -> None:
    """Meet any bad option here, once, and leave compiled kernels for the workers."""
    Gateway(options, memory=IN_PROCESS, background=False)
    gc.collect()  # Or this trial's webhook would live on, and announce that its gate is unfed.
    if mode_setting(None) == "off":
        return
    memory = setting("memory", None, DEFAULT_LOCATION)
    if memory == IN_PROCESS and options.workers > 1:
        raise InputError("workers cannot share :memory:, so each would learn alone: use a file or Redis")
    with contextlib.closing(open_store(memory)) as store:
        if "://" not in memory:  # A Redis that is down may come back, and must not keep the site down.
            store.read(0)


def try_address(options: Options) -> None:
    try:
        if options.uds:
            _try_socket_file(options.uds)
        else:
            with socket.socket(socket.AF_INET6 if ":" in options.host else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((options.host, options.port))
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded.
        raise InputError(f"cannot listen on {options.address}: {error}") from None


def _try_socket_file(path: str) -> None:
    """A socket that a crash left behind is removed. One that is in use, or any other file, is not."""
    with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(FileNotFoundError):
        if stat.S_ISSOCK(os.stat(path).st_mode) and probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)
    with socket.socket(socket.AF_UNIX) as probe:
        probe.bind(path)
    os.unlink(path)
