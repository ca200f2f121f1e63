"""Which headers cross the reverse proxy, and what it adds. The rest keep their order, case and bytes."""

from flygate.gate import Networks
from flygate.web.gateway.http.bodies import Body
from flygate.web.gateway.http.heads import BadMessage, Fields, Head, Request, Response

# RFC 9110, section 7.6.1.
HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding "
    b"upgrade".split()
)
# A length is written anew from how the body is read, so that the next recipient cannot read it another way.
_REWRITTEN = HOP_BY_HOP | {b"content-length"}
# CGI turns Proxy into HTTP_PROXY. Some frameworks would serve the last two's path unjudged.
_NEVER_SENT = _REWRITTEN | frozenset(b"host proxy x-real-ip x-forwarded-for x-original-url x-rewrite-url".split())
_PROXY_CLAIMS = (b"x-forwarded-", b"forwarded")
_WEBSOCKET = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]


def is_websocket(head: Head) -> bool:
    """No other upgrade is carried: after one to HTTP/2, requests would pass unjudged."""
    return head.words(b"upgrade") == [b"websocket"] and b"upgrade" in head.words(b"connection")


def opens_websocket(request: Request, body: Body) -> bool:
    if b"upgrade" not in request.values or request.version == b"1.0":
        return False
    return body.length == 0 and is_websocket(request)


def request_fields(request: Request, body: Body, default_host: bytes, peer: str, trusted_proxies: Networks) -> Fields:
    """Only a trusted proxy may say where a request came from."""
    values = request.values
    dropped = _dropped(request, _NEVER_SENT)
    trusted = trusted_proxies.trusts(peer)
    fields = [(b"Host", values.get(b"host", default_host))]
    for field, (name, _) in zip(request.fields, request.headers, strict=True):
        alias = name.replace(b"_", b"-")  # WSGI and CGI cannot tell the two apart.
        if name in dropped or alias in _NEVER_SENT:
            continue
        is_believed = trusted and alias == name
        if is_believed or not alias.startswith(_PROXY_CLAIMS):
            fields.append(field)
    if body.length is None:
        fields.append((b"Transfer-Encoding", b"chunked"))
    elif b"content-length" in values:
        fields.append((b"Content-Length", b"%d" % body.length))
    if opens_websocket(request, body):
        fields += _WEBSOCKET
    claims = values.keys() - dropped if trusted else set()
    hops = values.get(b"x-forwarded-for", b"") if trusted else b""
    return fields + _forwarding_fields(request, peer, hops, claims, trusted_proxies)


def _forwarding_fields(
    request: Request, peer: str, hops: bytes, claims: set[bytes], trusted_proxies: Networks
) -> Fields:
    """`claims` names the headers that a trusted proxy has set."""
    values = request.values
    fields = []
    if client := trusted_proxies.first_outside(peer, hops.decode("latin-1")):  # A Unix socket has no address.
        fields.append((b"X-Forwarded-For", b", ".join(filter(None, (hops, peer.encode())))))
        fields.append((b"X-Real-IP", client.encode("latin-1")))
    if b"x-forwarded-proto" not in claims:
        fields.append((b"X-Forwarded-Proto", b"http"))
    if b"x-forwarded-host" not in claims and b"host" in values:
        fields.append((b"X-Forwarded-Host", values[b"host"]))
    fields.append((b"Via", request.version + b" flygate"))
    return fields


def response_fields(response: Response, body: Body, request: Request) -> Fields:
    values = response.values
    dropped = _dropped(response, _REWRITTEN)
    may_have_length = response.status >= 200 and response.status != 204
    pairs = zip(response.fields, response.headers, strict=True)
    fields = [field for field, (name, _) in pairs if name not in dropped]
    if response.status == 101:
        fields += _WEBSOCKET
    elif b"transfer-encoding" in values:
        codings = [coding for coding in response.words(b"transfer-encoding") if coding not in (b"chunked", b"identity")]
        if codings and body.length is None:
            if request.version == b"1.0":
                raise BadMessage("HTTP/1.0 cannot carry the response's transfer coding.")
            fields.append((b"Transfer-Encoding", b", ".join([*codings, b"chunked"])))
    elif b"content-length" in values and may_have_length:
        # Not the body's own length, which is 0 for HEAD.
        fields.append((b"Content-Length", values[b"content-length"].partition(b",")[0].rstrip()))
    fields.append((b"Via", response.version + b" flygate"))
    return fields


def _dropped(head: Head, always: frozenset[bytes]) -> frozenset[bytes]:
    if head.values.get(b"connection", b"keep-alive") == b"keep-alive":
        return always
    return always.union(head.words(b"connection"))
