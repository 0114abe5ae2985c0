import json
from datetime import timedelta

import pytest

from tests.support.manifests import MANIFEST, code_in, confirm, convert

HOOK = {"hook_attributes": {"url": "https://example.com/hook"}}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"url": None}, "url: Field required"),
        ({"hook_attributes": {"active": True}}, "hook_attributes.url: Field required"),
        ({"hook_attributes": {"url": "http://localhost:8080"}}, "not reachable"),
        ({"hook_attributes": {"url": "http://127.0.0.1/"}}, "not reachable"),
        ({**HOOK, "default_events": ["push"]}, "not supported by permissions: push"),
        ({"default_events": ["issues"]}, "Hook url cannot be blank"),
        ({"default_permissions": {"pull-requests": "read"}}, "default_permissions.pull-requests"),
    ],
)
def test_a_bad_manifest_gets_its_reason_and_no_button(site, change, reason):
    manifest = {key: value for key, value in (MANIFEST | change).items() if value is not None}
    page = site.http.post(f"{site.url}/settings/apps/new", data={"manifest": json.dumps(manifest)})
    assert page.status_code == 422
    assert reason in page.text
    assert "<button>" not in page.text


def test_a_name_can_be_taken_once(me):
    assert confirm(me, "Popular").status_code == 302
    again = confirm(me, "popular")
    assert again.status_code == 422
    assert "Name is already taken" in again.text


def test_a_code_comes_with_the_state_and_works_once(site, me):
    redirect = confirm(me, "Once", "/settings/apps/new?state=a%26b")
    code = code_in(redirect)
    assert redirect.headers["location"] == f"{MANIFEST['redirect_url']}&code={code}&state=a%26b"

    app = convert(site, code).json()
    assert (app["slug"], app["owner"]["login"]) == ("once", "maintainer")
    assert app["webhook_secret"] is None
    assert convert(site, code).status_code == 404


@pytest.mark.parametrize(("minutes", "status"), [(59, 201), (60, 404)])
def test_a_code_lasts_an_hour(site, me, minutes, status):
    code = code_in(confirm(me, f"After {minutes}"))
    site.clock.sleep(timedelta(minutes=minutes))
    assert convert(site, code).status_code == status


def test_only_an_admin_registers_or_installs_for_an_organisation(site, me):
    form, writer = "/organizations/owner/settings/apps/new", site.user("writer")
    assert confirm(writer, "Ours", form).status_code == 404
    assert confirm(site.bot(), "Ours", form).status_code == 401
    assert confirm(me, "Ours", form).status_code == 302

    def install(token):
        return site.http.post(f"{site.url}/apps/ours/installations/new", data={"token": token})

    assert [install(token).status_code for token in ("wrong", writer.token)] == [401, 404]
    assert site.name in install(me.token).text
