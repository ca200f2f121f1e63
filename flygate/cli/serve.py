"""The command that runs the gate as a server."""

from typing import Annotated

import typer

from flygate.cli.logs import Allow, TrustedProxies, joined


def serve(
    app: Annotated[str | None, typer.Argument(metavar="[MODULE:APP]", help="An ASGI app to wrap.")] = None,
    upstream: Annotated[str | None, typer.Option(metavar="URL", help="Be a reverse proxy for this server.")] = None,
    forward_auth: Annotated[
        str | None, typer.Option(metavar="nginx|caddy|traefik", help="Answer this proxy's subrequests.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8080")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes, which share the memory.", show_default="1")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds that the upstream may stay silent.", show_default="60")
    ] = None,
    grace: Annotated[
        float | None, typer.Option(help="Seconds that responses get to finish at shutdown.", show_default="8")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(metavar="enforce|shadow|off", help="Shadow denies nothing.", show_default="enforce")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(help="A SQLite path or a redis:// URL.", show_default=".flygate/memory.db")
    ] = None,
    admin_token: Annotated[
        str | None, typer.Option(help="Switches on /_flygate/. Prefer FLYGATE_ADMIN_TOKEN, which ps does not show.")
    ] = None,
    allow: Allow = None,
    trusted_proxies: TrustedProxies = None,
) -> None:
    """Guard any site: as a reverse proxy, behind nginx, Caddy or Traefik, or around an ASGI app.

    Each option can also be a variable: FLYGATE_UPSTREAM, FLYGATE_FORWARD_AUTH, FLYGATE_PORT and so on.
    """
    given = locals() | {"allow": joined(allow), "trusted_proxies": joined(trusted_proxies)}

    from flygate.web.gateway import options, server

    options.export(given)
    server.serve(options.Options.from_environment())
