"""What the proxy does with a registry's credential, whatever a room asks of it."""

import asyncio
import gzip
import http.client
import ssl
from contextlib import closing

import httpx
import pytest

from bot.config import Config, Provider, parse_config
from bot.config.registry import Registry as Entry
from bot.core.model.brief import Brief
from bot.core.model.environment import Environment, environment_id
from bot.core.model.jobs.plan import PlanSpec
from bot.core.model.jobs.prove import ProveSpec
from bot.errors import BadInput, NotSetUp
from bot.git import Remote
from bot.jobs.plan import plan
from bot.jobs.prove import prove
from bot.workspace.clone import Clone
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway, http_relay
from bot.workspace.gateway.masking import Mask
from bot.workspace.gateway.upstream import upstream_type
from bot.workspace.registry_access import RegistryAccess
from bot.workspace.rooms import rooms_for
from bot.workspace.worktree import check_out
from tests.support.origin import Origin
from tests.support.registry import (
    BEARER,
    NAME,
    TOKEN,
    Registry,
    basic,
    resolve_only_the_registry,
    running,
)
from tests.support.user_repository import UserRepository

FETCH = {"content-type": "application/x-git-upload-pack-request"}


@pytest.fixture
def new_registry(stack, tmp_path, monkeypatch):
    resolve_only_the_registry(monkeypatch)
    return lambda: stack.enter_context(running(Registry(tmp_path, NAME)))


@pytest.fixture
def registry(new_registry):
    registry = new_registry()
    registry.publish("page", b"private")
    return registry


@pytest.fixture
def gateway_for(stack, registry):
    def gateway_for(*entries, network="none"):
        config = Config(network=network, registries=entries or [registry.entry])
        return stack.enter_context(Gateway(registry.environ, config))

    return gateway_for


def trusting(egress):
    context = ssl.create_default_context(cadata=egress.authorities.decode())
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
    return context


@pytest.fixture
def client_of(stack):
    def client_of(gateway):
        egress = gateway.egress()
        options = {"proxy": egress.variables["https_proxy"], "verify": trusting(egress)}
        return stack.enter_context(httpx.Client(trust_env=False, timeout=20, **options))

    return client_of


@pytest.fixture
def room(gateway_for, client_of):
    return client_of(gateway_for())


def logins(registry):
    return [asked.login for asked in registry.asked]


def test_a_room_reads_with_the_credential_though_network_does_not_list_the_host(
    registry, gateway_for, client_of
):
    gateway = gateway_for()
    room = client_of(gateway)

    assert room.get(f"{registry.url}/page", headers={"authorization": "unset"}).text == "private"
    assert room.head(f"{registry.url}/page").headers["content-length"] == "7"
    assert room.get(f"http://{registry.host}/team/page").status_code == 403
    assert logins(registry) == [BEARER, BEARER]
    assert gateway.hosts == (registry.host, f"{registry.host} (refused)")


@pytest.mark.parametrize("status_for_strangers", [401, 403, 404])
@pytest.mark.parametrize(
    ("secret", "more", "accepted"),
    [
        (TOKEN, {}, basic(f"x-access-token:{TOKEN}")),
        (f"me:{TOKEN}", {}, basic(f"me:{TOKEN}")),
        (f"v1:{TOKEN}", {}, f"Bearer v1:{TOKEN}"),
        (f"{TOKEN} é", {"username": "me"}, basic(f"me:{TOKEN} é")),
    ],
)
def test_the_form_that_a_registry_takes_is_found_and_kept(
    registry, gateway_for, client_of, secret, more, accepted, status_for_strangers
):
    registry.environ["TEAM_TOKEN"] = secret
    registry.accepts, registry.status_for_strangers = accepted, status_for_strangers
    room = client_of(gateway_for(registry.entry | more))

    assert room.get(f"{registry.url}/page").text == "private"
    registry.asked.clear()
    assert room.get(f"{registry.url}/absent").status_code == 404
    assert logins(registry) == [accepted]


def test_a_missing_package_is_not_taken_for_a_bad_secret(registry, room):
    assert room.get(f"{registry.url}/absent").status_code == 404


def test_a_secret_that_is_not_accepted_is_named_once_in_the_log(registry, room, caplog):
    registry.accepts = "Bearer another"

    answers = [room.get(f"{registry.url}/page") for _ in range(2)]

    problem = f"{registry.url} does not accept the secret TEAM_TOKEN."
    assert {(it.status_code, it.reason_phrase) for it in answers} == {(403, problem)}
    assert caplog.messages.count(problem) == 1


def test_a_login_that_is_wanted_outside_the_url_is_logged(registry, gateway_for, client_of, caplog):
    room = client_of(gateway_for(registry.entry | {"url": f"{registry.url}/simple"}))

    assert room.get(f"{registry.url}/page").status_code == 401
    assert "wants a login for /team/page, which is outside `registries`" in caplog.text


def test_the_deepest_entry_gives_the_credential(registry, gateway_for, client_of):
    registry.environ["OTHER"] = "other-dummy-token"
    registry.pages["/elsewhere"] = 200, {}, b""
    whole_host = {"url": f"https://{registry.host}", "secret": "OTHER"}
    room = client_of(gateway_for(whole_host, registry.entry))

    room.get(f"{registry.url}/page")
    room.get(f"https://{registry.host}/elsewhere")

    assert logins(registry) == [BEARER, "Bearer other-dummy-token"]


@pytest.mark.parametrize(
    ("rest", "is_covered"),
    [
        ("/team", True),
        ("/team/@scope%2fname?from=../x", True),
        ("/team/a..b/c-1.0%2Blocal.whl", True),
        (":443/te%61m/", True),
        (":444/team/", False),
        (".evil.test/team/", False),
        ("/", False),
        ("/Team/a", False),
        ("/teams/a", False),
        ("/team%2Fa", False),
        ("//team/a", False),
        ("/other?/team/a", False),
        ("/team/..", False),
        ("/team/../other", False),
        ("/team/%2e%2E/other", False),
        ("/team/a%2f..%2f..%2fother", False),
        ("/team/%252e%252e/other", False),
        ("/team/%25252e%25252e/other", False),
        ("/team/..;x/other", False),
        ("/team/..%5cother", False),
        ("/team/%c0%ae%c0%ae/other", False),
        ("/team/.%00./other", False),
    ],
)
def test_what_lies_below_a_url(rest, is_covered):
    entry = Entry(url="https://Registry.test/team/", secret="A")
    assert entry.covers(f"https://registry.test{rest}") == is_covered
    assert not entry.covers(f"http://registry.test{rest}")


def ask_as_written(gateway, registry, target, headers):
    """httpx would tidy the request up."""
    egress = gateway.egress()
    proxy = httpx.URL(egress.variables["https_proxy"])
    connection = http.client.HTTPSConnection(proxy.host, proxy.port, context=trusting(egress))
    with closing(connection):
        connection.set_tunnel(registry.host)
        connection.request("GET", target, headers=headers)
        return connection.getresponse().status


def test_a_request_cannot_take_the_credential_elsewhere(registry, gateway_for):
    gateway = gateway_for()
    for target in ("/team/../other", "/team/%2e%2e/other", "/other#/../team/page", "/teams"):
        assert ask_as_written(gateway, registry, target, {}) in (401, 404)
    for target in ("https://other.test/team/page", "@other.test/team/page"):
        assert ask_as_written(gateway, registry, target, {}) == 400
    assert logins(registry) == [None] * 4

    tricks = ("Host", "X-Forwarded-Host", "X-Original-URL", "X-HTTP-Method-Override", "Range")
    assert ask_as_written(gateway, registry, "/team/page", dict.fromkeys(tricks, "other")) == 200
    assert "other" not in registry.asked[-1].headers.values()


@pytest.mark.parametrize(
    ("method", "path", "headers"),
    [
        *((method, "page", {}) for method in ("PUT", "POST", "PATCH", "DELETE", "MKCOL")),
        ("GET", "lib.git/info/refs?service=git-receive-pack", {}),
        ("POST", "lib.git/git-receive-pack", FETCH),
        ("POST", "upload?to=/git-upload-pack", FETCH),
        ("POST", "upload/git-upload-pack", {"content-type": "multipart/form-data"}),
    ],
)
def test_a_write_never_reaches_the_registry(registry, room, method, path, headers):
    answer = room.request(method, f"{registry.url}/{path}", headers=headers, content=b"new")

    assert (answer.status_code, "may only read" in answer.text) == (403, True)
    assert registry.asked == []


def test_the_rest_of_the_host_is_reached_as_the_room_asks(registry, room, monkeypatch):
    url = f"https://{registry.host}/guestbook"
    monkeypatch.setattr(http_relay, "MAX_BODY_BYTES", 5)

    assert room.post(url, content=iter([b"he", b"llo"]), auth=("a", "b")).status_code == 201
    assert room.post(url, content=b"hello!").status_code == 413
    assert [(it.login, it.body) for it in registry.asked] == [(basic("a:b"), b"hello")]


def test_a_redirect_is_followed_by_the_room_and_without_the_credential(
    registry, new_registry, gateway_for, client_of
):
    storage = new_registry()
    registry.environ["NODE_EXTRA_CA_CERTS"] = str(storage.certificate)
    registry.pages["/team/file"] = 302, {"Location": "/moved"}, b""
    registry.pages["/moved"] = 307, {"Location": f"https://{storage.host}/blob"}, b""
    storage.pages["/blob"] = 200, {}, b"stored"
    room = client_of(gateway_for(network=[storage.host]))

    assert room.get(f"{registry.url}/file", follow_redirects=True).text == "stored"
    assert (logins(registry), logins(storage)) == ([BEARER, None], [None])


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_an_answer_cannot_repeat_the_credential(registry, room, encoding):
    echo = f"{BEARER} {basic(f'__token__:{TOKEN}')}"
    headers = {"X-Echo": echo, "Set-Cookie": "session=1", "Content-Encoding": encoding}
    body = gzip.compress(echo.encode()) if encoding == "gzip" else echo.encode()
    registry.pages["/team/echo"] = 200, headers, body

    answer = room.get(f"{registry.url}/echo")

    assert answer.text == answer.headers["x-echo"] == f"Bearer {'*' * 20} Basic {'*' * 40}"
    assert "set-cookie" not in answer.headers


def test_an_answer_that_cannot_be_read_is_not_passed_on(registry, room):
    registry.pages["/team/packed"] = 200, {"Content-Encoding": "compress"}, b"packed"
    assert room.get(f"{registry.url}/packed").status_code == 502


def test_a_secret_is_masked_in_any_spelling_wherever_the_chunks_are_cut():
    text = rb'a dummy/secret b dummy%2Fsecret c "dummy\/secret" short'

    async def masked(size):
        async def chunks():
            for start in range(0, len(text), size):
                yield text[start : start + size]

        return b"".join([it async for it in Mask(["dummy/secret", "short"]).stream(chunks())])

    assert {asyncio.run(masked(size)) for size in range(1, len(text))} == {
        b'a ************ b ************** c "*************" short'
    }


def test_a_registry_that_the_runner_does_not_trust_gets_nothing(registry, gateway_for, client_of):
    del registry.environ["SSL_CERT_FILE"]

    answer = client_of(gateway_for()).get(f"{registry.url}/page")

    assert (answer.status_code, "CERTIFICATE_VERIFY_FAILED" in answer.text) == (502, True)
    assert registry.asked == []


@pytest.mark.parametrize(
    ("value", "problem"),
    [(None, "is missing or empty"), (" \n", "is missing or empty"), ("a\nb", "must be one line")],
)
def test_a_secret_that_cannot_be_used_is_named(registry, gateway_for, value, problem):
    registry.environ = {} if value is None else {"TEAM_TOKEN": value}
    with pytest.raises(NotSetUp, match=f"The secret TEAM_TOKEN {problem}"):
        gateway_for().egress()


def test_no_model_is_asked_while_a_secret_is_missing(registry, stack, tmp_path):
    origin, config = Origin(tmp_path), Config(sandbox="host", registries=[registry.entry])
    origin.commit("main", {"app.py": ""})
    gateway = stack.enter_context(Gateway({}, config))
    context = origin.context(config=config, gateway=gateway, open_room=rooms_for(config, gateway))
    proposal = {"environment": Environment(checks=("true",)), "changeable": ("checks",)}

    with pytest.raises(NotSetUp, match="TEAM_TOKEN is missing"):
        plan(PlanSpec(brief=Brief(title="A goal", text="Do it."), base_branch="main"), context)
    with pytest.raises(NotSetUp, match="TEAM_TOKEN is missing"):
        prove(ProveSpec(base_branch="main", **proposal), context)


def test_a_submodule_on_the_repositorys_own_server_gets_the_registrys_credential(
    registry, gateway_for, tmp_path
):
    origin, lib = Origin(tmp_path), UserRepository.create(tmp_path / "lib", {"data": "private"})
    registry.accepts = basic(f"x-access-token:{TOKEN}")
    registry.repositories["/team/lib.git/"] = lib.path
    files = {
        ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../../team/lib.git\n',
        "lib": ("160000", lib.git("rev-parse", "HEAD")),
    }
    origin.commit("main", files)
    head = origin.clone.fetch("main")
    own = Remote(f"https://{registry.host}/me/app.git", lambda: "github-token")
    access = RegistryAccess([Entry(**registry.entry)], gateway_for())

    with throwaway_folder("work") as folder:
        worktree = check_out(Clone(origin.clone.git_dir.path, own), head, "task", folder, access)
        assert (worktree.path / "lib/data").read_text() == "private"
    assert basic("x-access-token:github-token") not in logins(registry)
    assert not access.covers(f"https://{NAME}:99999/team/lib.git")


@pytest.mark.parametrize(
    ("url", "secret", "problem"),
    [
        ("http://a.example.com", "A", "url: Must be like https://"),
        ("a.example.com", "A", "url: Must be like https://"),
        ("https://me:hunter2@a.example.com", "A", "with no user, password or query"),
        ("https://a.example.com/?key=hunter2", "A", "with no user, password or query"),
        ("https://a.example.com:70000", "A", "url: Must be like"),
        ("https://a.example.com/b/..", "A", "url: Must be like"),
        ("https://localhost:4873", "A", "the room itself"),
        ("https://a.example.com", "${{ secrets.A }}", "not a valid name"),
        ("https://a.example.com", "anthropic_api_key", "the factory's own use"),
        ("https://a.example.com", "FACTORY_APP_PRIVATE_KEY", "the factory's own use"),
        ("https://a.example.com", "AWS_SECRET_ACCESS_KEY", "the factory's own use"),
        ("https://a.example.com", "GITHUB_PAT", "starts with GITHUB_"),
        ("https://a.example.com", "github_token", "GITHUB_TOKEN for the workflow's own"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(url, secret, problem):
    with pytest.raises(BadInput, match=f"line 2: registries.*{problem}") as refusal:
        parse_config(f"registries:\n  - {{url: '{url}', secret: '{secret}'}}")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("provider", Provider)
def test_no_key_of_a_model_can_be_sent_to_a_registry(provider):
    for secret in upstream_type(provider).secrets:
        with pytest.raises(BadInput, match="the factory's own use"):
            parse_config(f"registries: [{{url: 'https://a.example.com', secret: {secret}}}]")


def test_pass_env_cannot_hand_a_room_the_secret():
    entry = "{url: 'https://a.example.com', secret: A}"
    with pytest.raises(BadInput, match="line 2: `pass_env` would hand rooms A"):
        parse_config(f"sandbox: host\npass_env: [A]\nregistries: [{entry}]")


@pytest.mark.parametrize("secret", ["GITHUB_TOKEN", "AZURE_FEED_TOKEN", "AWS_CODEARTIFACT_TOKEN"])
def test_a_new_entry_makes_a_new_environment(secret):
    config = parse_config(f"registries: [{{url: 'https://a.example.com/b%2Fc', secret: {secret}}}]")
    assert environment_id(Environment(), config) != environment_id(Environment(), Config())
