from tests.support.hub import Caller


def test_a_label_is_made_once_whatever_its_case_and_issues_show_its_colour(me):
    me.do("POST", "/labels", name="Factory:Go", color="0e8a16", description="Build this")

    again = me.request("POST", "/labels", {"name": "factory:go"})
    assert (again.status_code, again.json()["errors"][0]["code"]) == (422, "already_exists")
    assert me.open_issue(labels=["factory:go"])["labels"] == me.get("/labels")
    assert me.get("/labels/factory:go")["color"] == "0e8a16"


def test_a_bad_label_or_a_triagers_is_refused(site, me):
    for fields in ({"name": " "}, {"color": "#0e8a16"}, {"description": "x" * 101}):
        assert me.status("POST", "/labels", **{"name": "bug"} | fields) == 422
    assert site.user("triager").status("POST", "/labels", name="bug") == 404
    assert me.get("/labels") == []


def test_secrets_are_listed_by_name_alone(site):
    site.hub.set_secret(site.name, "key", "dummy-value")
    answer = site.user("writer").request("GET", "/actions/secrets")
    assert [it["name"] for it in answer.json()["secrets"]] == ["KEY"]
    assert "dummy-value" not in answer.text


def test_settings_are_not_public(site):
    callers = [site.user(login) for login in ("maintainer", "writer", "triager", None)]
    callers += [site.bot(), Caller(site, site.another().bot().token)]
    for path, statuses in {
        "/actions/secrets": [200, 200, 403, 401, 403, 403],
        "/actions/permissions": [200, 403, 403, 401, 403, 403],
        "/actions/permissions/workflow": [200, 403, 403, 401, 403, 403],
    }.items():
        assert [caller.status("GET", path) for caller in callers] == statuses, path


def test_only_an_admin_is_told_that_a_branch_is_not_protected(site):
    for login, message in {"maintainer": "Branch not protected", "writer": "Not Found"}.items():
        answer = site.user(login).request("GET", "/branches/main/protection")
        assert (answer.status_code, answer.json()["message"]) == (404, message)


def test_rules_are_public_and_hold_for_the_default_branch_alone(site):
    site.set_rules(deletion=None)
    assert [it["type"] for it in site.user(None).get("/rules/branches/main")] == ["deletion"]
    assert site.user(None).get("/rules/branches/factory/task-1") == []


def test_the_repository_shows_a_persons_permissions(site):
    def held(caller):
        return {name for name, has in caller.get("")["permissions"].items() if has}

    assert held(site.user("writer")) == {"pull", "triage", "push"}
    assert held(site.user("stranger")) == {"pull"}
    assert held(site.bot()) == set()
    assert "permissions" not in site.user(None).get("")


def test_only_a_persons_token_has_a_user(site, me):
    url = f"{site.url}/user"
    assert me.get(url)["login"] == "maintainer"
    assert (site.bot().status("GET", url), site.user(None).status("GET", url)) == (403, 401)


def test_pull_requests_can_be_kept_to_collaborators_or_switched_off(site, me):
    site.commit("topic", {"a": "a"})
    new = {"title": "New", "head": "topic", "base": "main"}

    site.hub.set_pull_requests(site.name, enabled=False)
    assert (me.get("")["has_pull_requests"], me.status("POST", "/pulls", **new)) == (False, 404)

    site.hub.set_pull_requests(site.name, creation_policy="collaborators_only")
    assert me.get("")["pull_request_creation_policy"] == "collaborators_only"
    assert [it.status("POST", "/pulls", **new) for it in (site.bot(), me)] == [403, 201]


def test_an_unknown_api_version_is_explained_in_a_string(site):
    answer = site.http.get(f"{site.url}/repos/{site.name}", headers={"X-GitHub-Api-Version": "1"})

    assert answer.status_code == 400
    assert answer.json()["errors"].startswith('"1" is not a supported version')
