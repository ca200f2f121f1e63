import secrets

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from flygate import FlyGate
from flygate.errors import InputError
from flygate.web.admin import access, admin_app
from flygate.web.admin.access import TICKET_LASTS, Token
from flygate.web.admin.operations import OPERATIONS
from server.demo_blog import blog


@pytest.mark.parametrize(
    ("weak", "cause"),
    [
        ("changeme", "too short"),
        ("abcdefghijklmno   \n", "too short"),
        ("a" * 64, "too few different"),
        ("passwordpassword", "too few different"),
        ("1234" * 10, "too few different"),
        ("abcdefghij\nklmnopqrs", "cannot carry"),
    ],
)
def test_a_weak_token_is_refused_at_once_and_not_repeated(gate, weak, cause):
    with pytest.raises(InputError, match=cause) as error:
        admin_app(gate, weak)
    assert weak.strip() not in str(error.value)


def test_generated_tokens_and_passphrases_pass():
    generated = [make(16) for make in (secrets.token_hex, secrets.token_urlsafe) for _ in range(5000)]
    for token in [*generated, "correct horse battery staple", "Süße Fliegen mögen Obst", "read-from-a-secret-file\n"]:
        assert Token(token).is_in([(b"Authorization", f"bearer {token.strip()}".encode())])


def test_nothing_answers_without_the_token(site, token):
    wrong = ["", "Bearer", f"Bearer {token}x", f"Bearer {token[:-1]}", f"Basic {token}", token, b"Bearer \xff\xfe"]
    routes = [(op.method, op.path) for op in OPERATIONS] + [("GET", "/_flygate/nothing"), ("PUT", "/_flygate/stats")]
    for method, path in routes:
        assert site.request(method, path, params={"token": token}).status_code == 401
        for authorization in wrong:
            answer = site.request(method, path, headers={"authorization": authorization}, json={"path": "/x"})
            assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert site.get("/_flygate/lessons", headers={"authorization": f"Bearer {token}"}).json()["total"] == 0


def test_a_ticket_stands_for_its_token_until_it_expires_and_cannot_renew_itself(site, api, token, monkeypatch):
    def status(route, ticket):
        return site.request(*route.split(), headers={"authorization": f"Bearer {ticket}"}).status_code

    ticket = api.post("session").json()["ticket"]
    assert (status("GET /_flygate/stats", ticket), status("POST /_flygate/session", ticket)) == (200, 401)
    lengthened = f"9{ticket}"
    of_another_token = Token(token + "x").new_ticket()
    monkeypatch.setattr(access, "TICKET_LASTS", -TICKET_LASTS)
    for refused in lengthened, of_another_token, Token(token).new_ticket(), "x.y", ".":
        assert status("GET /_flygate/stats", refused) == 401


def test_without_a_token_there_is_no_admin_api(gate, serve):
    assert httpx.get(f"{serve(FlyGate(blog, gate=gate))}/_flygate/stats").status_code == 404


def test_the_operator_is_never_locked_out(api):
    everything = [{"path": "/_flygate/stats"}, {"user_agent": api.headers["user-agent"]}]
    assert api.post("punish?force=true", json=everything).status_code == 200
    assert api.get(api.base_url.join("/about")).status_code == 403
    assert api.get("stats").status_code == 200


def test_a_websocket_is_refused(address):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{address.replace('http', 'ws')}/_flygate/stats", proxy=None)
