"""Bearer tokens: checking them, their keys, issuing them, and the passwords of an application's own users."""

import time
from urllib.parse import urlencode

import jwt
import pytest
from harness.admin import certify
from harness.client import statuses
from harness.domain import write
from harness.identity_provider import AUDIENCE, ISSUER, IdentityProvider, Key, bearer, bearer_tokens, claims
from harness.waiting import until
from harness.xml import manager, policy, server, tag

LIBRARIES = "probe", "identity"
OWN_KEY = "<bearer-tokens/>"
STAFF_ONLY = tag(
    "security-constraint",
    tag("web-resource-collection", url_pattern="/books/*"),
    tag("auth-constraint", role_name="staff"),
)


@pytest.fixture
def provider():
    with IdentityProvider().start() as running:
        yield running


def deploy(domain, weblogic, name="shop"):
    return domain.deploy(name, weblogic, STAFF_ONLY, libraries=LIBRARIES)


def status_for(domain, token, path="/shop/caller"):
    return domain.request(path, headers=bearer(token)).status


@pytest.mark.usefixtures("either_process")
def test_constraints_classes_the_access_log_and_work_all_see_the_caller(domain, provider):
    provider.keys = [key := Key("first", "RS256")]
    staff = tag("context-case", tag("fair-share-request-class", name="Staff", fair_share=60), group_name="staff")
    by_caller = policy("w") + manager("w", tag("context-request-class", staff, name="ByCaller"))
    tokens = bearer_tokens(jwks_url=provider.url, algorithm="RS256", groups_claim="realm.roles", tenant_claim="org")
    domain.configure(server(tag("web-server", tag("web-server-log", logging_enabled="true")))).serve()
    deploy(domain, tokens + by_caller)
    ann = bearer(key.token("ann", realm={"roles": ["staff", "it"]}, org="acme"))

    assert domain.get("/shop/caller", headers=ann) == domain.get("/shop/caller/of-work", headers=ann)
    assert domain.get("/shop/caller", headers=ann) == "ann|staff,it,|acme"
    assert domain.get("/shop/books/fan-out?on=w&count=1", headers=ann) == "w w:ann"
    domain.wait_for("request_classes", "Staff", completed=5)
    until(lambda: " ann [" in (domain.root / "logs/access.log").read_text())

    assert domain.get("/shop/caller") == "-||"
    assert status_for(domain, key.token("bob"), "/shop/books/x") == 403
    refused = domain.request("/shop/books/x")
    assert refused.status == 401 and refused.headers["WWW-Authenticate"].startswith("Bearer")
    assert provider.fetches == 1


def test_a_bad_token_is_refused_with_its_reason_even_on_an_open_path(domain, provider):
    (key,) = provider.keys
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url))
    faults = [
        (key.token(iss="https://other.example"), "another issuer"),
        (key.token(aud=["blog"]), "another audience"),
        (key.token(exp=int(time.time()) - 1), "has expired"),
        (key.token(nbf=int(time.time()) + 600), "not valid yet"),
        (Key(key.name).token(), "signature"),
        (Key("other").token(), "not known"),
        (Key(key.name, "RS256").token(), "algorithm"),
        (jwt.encode(claims(), None, "none"), "algorithm"),
        (jwt.encode(claims(), "s" * 32, "HS256"), "algorithm"),
        ("", "malformed"),
    ]
    for token, reason in faults:
        reply = domain.request("/shop/caller", headers=bearer(token))
        assert reply.status == 401 and reason in reply.headers["WWW-Authenticate"], reason
    assert domain.get("/shop/caller", headers={"Authorization": f"bearer  {key.token()}"}) == "ann||"


def test_a_remembered_token_still_expires(domain, provider):
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url, clock_skew_secs=60))
    expiry = time.time() + 2
    token = provider.keys[0].token(exp=expiry - 60)
    assert status_for(domain, token) == 200 or time.time() > expiry
    until(lambda: status_for(domain, token) == 401)
    assert time.time() >= expiry


def test_a_new_key_works_at_once_and_ends_the_tokens_of_the_one_that_it_replaced(domain, provider):
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url))
    old = provider.keys[0].token()
    assert status_for(domain, old) == 200
    provider.keys = [new := Key("second")]
    assert statuses([domain.send("/shop/caller", headers=bearer(new.token(f"u{n}"))) for n in range(20)]) == {200: 20}
    assert provider.fetches == 2
    assert status_for(domain, old) == 401


def test_a_withdrawn_key_stops_working_within_the_refresh_time(domain, provider):
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url, key_refresh_secs=1))
    token = provider.keys[0].token()
    assert status_for(domain, token) == 200
    provider.keys = [Key("second")]
    until(lambda: status_for(domain, token) == 401)


def test_an_application_starts_while_its_provider_is_down(domain, provider):
    provider.status = 500
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url, key_refresh_secs=1))
    token = provider.keys[0].token()
    assert status_for(domain, token) == 503 and domain.get("/shop/caller") == "-||"
    domain.wait_for_log(f"cannot use the token keys at {provider.url}: it answered with status 500")
    provider.status = 200
    until(lambda: status_for(domain, token) == 200)


def test_a_provider_that_hangs_holds_up_only_tokens_with_unknown_keys(domain, provider):
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url))
    provider.answering.clear()
    stranger = Key("other").token()
    waiting = domain.send("/shop/caller", headers=bearer(stranger))
    until(lambda: f"the token keys from {provider.url}" in domain.run("threads") or waiting.has_reply())
    assert status_for(domain, provider.keys[0].token()) == 200
    assert waiting.reply().status == 503
    assert statuses(domain.send_many(20, "/shop/caller", headers=bearer(stranger))) == {503: 20}
    assert provider.fetches <= 3
    domain.run("undeploy", "shop")


def test_a_providers_certificate_is_checked(domain):
    certificate = certify(domain, "provider")
    with IdentityProvider().start(certificate, certificate.with_suffix(".key")) as provider:
        deploy(domain.serve(), bearer_tokens(jwks_url=provider.url, ca_file=certificate))
        deploy(domain, bearer_tokens(jwks_url=provider.url), "blog")
        assert status_for(domain, provider.keys[0].token()) == 200
        assert status_for(domain, provider.keys[0].token(), "/blog/caller") == 503
    domain.wait_for_log("certificate")


def test_a_flood_of_bad_tokens_is_charged_to_its_application_alone(domain, provider):
    deploy(domain.serve(), bearer_tokens(jwks_url=provider.url))
    deploy(domain, bearer_tokens(jwks_url=provider.url), "blog")
    known = provider.keys[0].token()
    assert status_for(domain, known) == 200
    began = time.monotonic()
    flood = [domain.send("/shop/caller", headers=bearer(Key(f"k{n}").token())) for n in range(300)]
    assert status_for(domain, known) == status_for(domain, known, "/blog/caller") == 200
    assert set(statuses(flood)) <= {401, 503}
    assert provider.fetches <= 3 + (time.monotonic() - began) // 5

    def completed(application):
        return sum(row["completed"] for row in domain.status()["work_managers"] if row["application"] == application)

    assert completed("blog") <= 2 < completed("shop")


def test_a_key_file_is_in_the_domain_or_in_the_module_and_may_be_replaced(domain):
    first, second = Key("first"), Key("second", "RS256")
    file = write(domain.root / "config/login.pem", first.public_pem())
    deploy(domain.serve(), bearer_tokens(tag("algorithm", "RS256"), key_file="config/login.pem"))
    assert status_for(domain, first.token()) == 200
    write(file, first.public_pem() + second.public_pem())
    assert status_for(domain, second.token()) == 200
    assert "no key can sign" in domain.request("/shop/issue?user=ann").text

    blog = domain.application("blog", bearer_tokens(key_file="WEB-INF/login.pem"), libraries=LIBRARIES)
    assert "WEB-INF/login.pem: there is no such file" in domain.run("deploy", blog, code=1)
    write(blog / "WEB-INF/login.pem", second.public_pem())
    assert "key 1 is left out, because it does not fit ES256" in domain.run("deploy", blog, code=1)
    write(blog / "WEB-INF/login.pem", first.private_pem())
    domain.run("deploy", blog)
    issued = domain.get("/blog/issue?user=ann&seconds=90")
    read = jwt.decode(issued, first.public_pem(), ["ES256"], issuer=ISSUER, audience=AUDIENCE)
    assert (read["sub"], read["groups"], read["tenant"]) == ("ann", ["staff"], "acme")
    assert read["exp"] - read["iat"] in (90, 91)
    assert status_for(domain, issued) == 200


@pytest.mark.usefixtures("either_process")
def test_the_servers_own_key_outlasts_a_redeploy_and_a_crash_and_is_for_one_application(domain):
    deploy(domain.serve(), OWN_KEY)
    deploy(domain, tag("bearer-tokens", issuer="shop", audience="shop"), "blog")
    token = domain.get("/shop/issue?user=ann")
    domain.redeploy("shop", OWN_KEY, libraries=LIBRARIES)
    domain.kill()
    domain.serve()
    assert until(lambda: domain.request("/shop/caller", headers=bearer(token)).text == "ann|staff,|acme")
    assert status_for(domain, token, "/blog/caller") == 401

    (domain.root / "state/token-keys/shop.key").unlink()
    domain.redeploy("shop", OWN_KEY, libraries=LIBRARIES)
    assert status_for(domain, token) == 401


def test_issuing_says_what_is_wrong(domain):
    deploy(domain.serve(), OWN_KEY)
    deploy(domain, "", "blog")
    assert "needs <bearer-tokens/>" in domain.request("/blog/issue?user=ann").text
    assert "needs a user" in domain.request("/shop/issue").text
    assert "lifetime" in domain.request("/shop/issue?user=ann&seconds=0").text


@pytest.mark.usefixtures("either_process")
def test_a_password_matches_only_its_hash(domain):
    def matches(password, hashed):
        return domain.request("/shop/matches?" + urlencode({"password": password, "hash": hashed})).text

    deploy(domain.serve(), "")
    hashes = {client.reply().text for client in domain.send_many(8, "/shop/hash?password=s%C3%A9cret")}
    assert len(hashes) == 8
    hashed = hashes.pop()
    assert [matches(each, hashed) for each in ("sécret", "secret", "sécret\0")] == ["yes", "no", "no"]
    assert matches("", "") == "no"
    assert "yescrypt" in matches("sécret", "sécret")
    assert "511 bytes" in domain.request("/shop/hash?password=" + "a" * 512).text
