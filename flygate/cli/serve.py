"""The command that runs the gate as a server."""

from typing import Annotated, Any

import typer

from flygate.cli.logs import Allow, TrustedProxies


def _option(about: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return typer.Option(help=about, metavar=metavar, show_default=default)


def serve(
    app: Annotated[str | None, typer.Argument(metavar="[MODULE:APP]", help="An ASGI or WSGI app to wrap.")] = None,
    upstream: Annotated[
        list[str] | None, _option("Be a reverse proxy for this server. Repeat it for each site.", "[HOST=]URL")
    ] = None,
    forward_auth: Annotated[str | None, _option("Answer this proxy's subrequests.", "nginx|caddy|traefik")] = None,
    host: Annotated[str | None, _option("The address to listen on.", default="127.0.0.1")] = None,
    port: Annotated[int | None, _option("The port to listen on.", default="8080")] = None,
    uds: Annotated[str | None, _option("Listen on this Unix socket instead.", "PATH")] = None,
    workers: Annotated[int | None, _option("Processes, which share the memory.", default="1")] = None,
    timeout: Annotated[float | None, _option("Seconds that a visitor or the upstream may stall.", default="60")] = None,
    grace: Annotated[float | None, _option("Seconds that responses get to finish at shutdown.", default="8")] = None,
    mode: Annotated[str | None, _option("Shadow denies nothing.", "enforce|shadow|off", "enforce")] = None,
    memory: Annotated[str | None, _option("A SQLite path or a redis:// URL.", default=".flygate/memory.db")] = None,
    admin_token: Annotated[
        str | None, _option("Switches on /_flygate/. Prefer FLYGATE_ADMIN_TOKEN, which ps does not show.")
    ] = None,
    allow: Allow = None,
    trusted_proxies: TrustedProxies = None,
    sites: Annotated[list[str] | None, _option("A site with pages and lessons of its own.", "HOST[=ALIAS]")] = None,
    user_content: Annotated[list[str] | None, _option("A path prefix where names mean nothing.", "PREFIX")] = None,
    weights: Annotated[str | None, _option("Weights from `flygate circuit train`.", "FILE")] = None,
    contact: Annotated[str | None, _option("Whom a denied person can tell: a mailbox or a URL.")] = None,
    denial_template: Annotated[str | None, _option("Your own denial page.", "FILE")] = None,
    ask_app: Annotated[
        bool | None, _option("Ask the site whether it would have served a denied secret.", default="ask-app")
    ] = None,
    hold_guessers: Annotated[
        bool | None, _option("Make a client that keeps failing to sign in wait.", default="hold-guessers")
    ] = None,
    verify_robots: Annotated[bool | None, _option("Check search robots by reverse DNS.")] = None,
    robot_ranges: Annotated[list[str] | None, _option("A file of robots' address ranges.", "FILE")] = None,
    dns_servers: Annotated[list[str] | None, _option("A DNS server to check robots with.", "ADDRESS")] = None,
    list_addresses: Annotated[bool | None, _option("List the addresses that are beyond doubt.")] = None,
    bouncer_key: Annotated[
        str | None, _option("Lets firewalls read that list. Prefer FLYGATE_BOUNCER_KEY, which ps does not show.")
    ] = None,
    webhook: Annotated[
        str | None, _option("Told of exposures and failures. Prefer FLYGATE_WEBHOOK, which ps does not show.", "URL")
    ] = None,
) -> None:
    """Guard any site: as a reverse proxy, behind nginx, Caddy or Traefik, or around an ASGI or WSGI app.

    Each option can also be a variable: FLYGATE_UPSTREAM, FLYGATE_FORWARD_AUTH, FLYGATE_PORT and so on.
    """
    given = {name: value for name, value in locals().items() if value != []}

    from flygate.web.gateway import options, server

    options.export(given)
    server.serve(options.Options.from_environment())
