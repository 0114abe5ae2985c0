"""Each test starts from a repository that is set up well, and changes one fact."""

import json
from pathlib import Path

import pytest
import yaml

from bot.app.manifest import Manifest
from bot.cli import doctor, init
from bot.clock import SystemClock
from bot.core.model.ledger import Ledger
from bot.doctor import CHECKS
from bot.git import GitDir, Remote
from bot.github.store import REF, GitLedgerStore
from bot.github.workflows import (
    APP_ID,
    APP_PRIVATE_KEY,
    FOLDER,
    MODEL_KEY,
    PERMISSIONS,
    RELAY,
    WAKE,
    WATCHDOG,
    WORK,
)
from tests.support.doctor import ACTION, CI, Patient, invoke, workflow
from tests.support.hub import open_site
from tests.support.user_repository import UserRepository

RELEASE_1 = Path(__file__).parents[2] / "fixtures/release-1/workflows"


@pytest.fixture
def source(site, repo):
    """Another repository, whose action the factory's workflow uses."""
    source = site.another()
    source.commit("main", {"actions/work/action.yml": ACTION})
    repo.push(workflow(WORK, "workflow_dispatch", uses=f"{source.name}/actions/work@main"))
    return source


def checks_not_passed(ended):
    findings = json.loads(ended.stdout)["findings"]
    return {it["check"] for it in findings if it["verdict"] != "passed"}


def test_only_a_failure_gives_exit_code_1_and_its_fix_is_beside_it(repo):
    ended = invoke(doctor.command, repo.site)
    assert ended.exit_code == 1
    lines = [" ".join(line.split()) for line in ended.stdout.splitlines()]
    failure = lines.index(f"✗ model-key There is no secret {MODEL_KEY}.")
    assert lines[failure + 1].startswith(f"Fix: gh secret set {MODEL_KEY} --repo ")

    repo.set_secrets(MODEL_KEY)
    ended = invoke(doctor.command, repo.site, "--json")
    report = json.loads(ended.stdout)
    assert (ended.exit_code, report["ok"]) == (0, True)
    assert {it["check"] for it in report["findings"]} == set(CHECKS)
    assert checks_not_passed(ended) == set()


@pytest.mark.parametrize("server", [False, True])
def test_what_init_writes_passes(site, tmp_path, server):
    source = site.another()
    source.commit("main", {f"actions/{name}/action.yml": ACTION for name in ("tick", "work")})
    files = {"go.mod": "module shop\n", f"{FOLDER}/ci.yml": CI.replace("CI", "C++ [all]")}
    clone = UserRepository.create(tmp_path / "shop", files)
    init.command(clone.path, action=f"{source.name}@main", server=server)
    written = clone.path.glob(".github/**/*.yml")
    repo = Patient(
        site.another(), {str(it.relative_to(clone.path)): it.read_text() for it in written}
    )
    repo.set_secrets(MODEL_KEY, APP_ID, APP_PRIVATE_KEY)

    assert checks_not_passed(invoke(doctor.command, repo.site, "--json")) == set()


def test_what_the_token_may_not_read_neither_passes_nor_fails(repo):
    repo.push({f"{FOLDER}/ci.yml": CI})
    report = json.loads(invoke(doctor.command, repo.site, "--json", login="stranger").stdout)
    verdicts = {it["check"]: it["verdict"] for it in report["findings"]}
    assert [check for check, verdict in verdicts.items() if verdict == "failed"] == ["access"]
    for check in ("policy", "model-key", "app", "pull-requests", "ci-approval", "push"):
        assert verdicts[check] == "unchecked"


def test_a_token_with_no_role_is_not_taken_for_a_readers(repo):
    repo.github_shows(permissions={"admin": False, "push": False, "pull": False})
    assert repo.verdicts("access") == ["unchecked"]


def test_an_archived_repository_and_one_without_issues_fail(repo):
    repo.github_shows(has_issues=False, archived=True)
    assert "--enable-issues" in repo.finding("issues", "failed").fix
    assert "Unarchive" in repo.finding("access", "failed").fix


def test_a_bad_config_fails_and_one_without_checks_warns(repo):
    for text, verdict, words in [
        ("max_storys: 3", "failed", "max_storys: Unknown key"),
        ("checks: [make]", "passed", "is valid"),
        ("sandbox: host", "warning", "the planner chooses"),
        ("sandbox: host\nchecks: []", "warning", "a person must approve"),
    ]:
        repo.push({".github/factory.yml": text})
        assert words in repo.finding("config", verdict).summary


def test_a_missing_label_comes_with_the_command_that_makes_it(site):
    repo = Patient(site.another())
    repo.github_answers("/labels/factory:go", {"message": "Not Found"}, 404)
    assert repo.finding("label", "failed").fix.startswith("gh label create factory:go")


def test_only_templates_that_apply_the_label_fail(repo):
    templates = {
        "form.yml": "name: Goal\nlabels: [bug, 'factory:go']",
        "old.md": "---\r\nname: Goal\r\nlabels: bug, Factory:Go\r\n---\r\nText",
        "mention.md": "---\nlabels: ''\n---\nlabels: factory:go",
        "goal.yml": "description: Add factory:go when it is ready",
    }
    repo.push({f".github/ISSUE_TEMPLATE/{name}": text for name, text in templates.items()})
    named = [it.summary.split()[0].rpartition("/")[2] for it in repo.findings("templates")]
    assert named == ["form.yml", "old.md"]


def test_all_four_workflows_are_needed_unless_the_server_follows_events(site):
    repo = Patient(site.another(), workflow(WAKE, "issues") | workflow(WORK, "workflow_dispatch"))
    missing = [it.summary.split()[0] for it in repo.findings("workflows")]
    assert missing == [f"{FOLDER}/{RELAY}", f"{FOLDER}/{WATCHDOG}"]

    repo.push(workflow(WAKE, "workflow_dispatch") | {f"{FOLDER}/ci.yml": CI})
    assert repo.verdicts("workflows") == repo.verdicts("ci") == ["passed"]
    assert repo.verdicts("app") == ["warning"]


def test_a_broken_or_disabled_workflow_fails(repo):
    repo.site.maintainer.do("PUT", f"/actions/workflows/{WAKE}/disable")
    repo.push({f"{FOLDER}/{WORK}": "on: [oops"})
    disabled, broken = repo.findings("workflows")
    assert (disabled.verdict, broken.verdict) == ("failed", "failed")
    assert disabled.fix.startswith(f"gh workflow enable {WAKE}")
    assert "not a valid workflow" in broken.summary


def test_work_workflow_on_slim_runner_fails(repo):
    files = workflow(WORK, "workflow_dispatch", uses="owner/app/actions/work@v1")
    ((path, text),) = files.items()
    content = yaml.safe_load(text)
    for job in content["jobs"].values():
        job["runs-on"] = "ubuntu-slim"
    repo.push({path: yaml.safe_dump(content)})

    assert "cannot run Docker" in repo.finding("workflows", "failed").summary


def test_the_watchdog_may_be_off_only_while_nothing_needs_it(repo):
    repo.site.maintainer.do("PUT", f"/actions/workflows/{WATCHDOG}/disable")
    assert repo.verdicts("workflows") == ["passed"]

    git_dir = GitDir.create(repo.site.folder / "ledger.git")
    store = GitLedgerStore(git_dir, Remote(str(repo.site.repo.git_dir)))
    store.save(Ledger(watchdog_on=True), [], store.load(), "Start")
    assert WATCHDOG in repo.finding("workflows", "failed").summary


def test_a_missing_permission_is_named(repo):
    repo.push(workflow(WORK, "workflow_dispatch", permissions=PERMISSIONS | {"issues": "read"}))
    assert repo.finding("permissions", "failed").fix.endswith(": `issues: write`")
    repo.push(workflow(WORK, "workflow_dispatch", permissions="write-all"))
    assert repo.verdicts("permissions") == ["passed"]


def test_ci_that_does_not_wake_the_factory_is_named(repo):
    release = CI.replace("CI", "Release").replace("pull_request", "{push: {tags: ['v*']}}")
    repo.push({f"{FOLDER}/ci.yml": CI, f"{FOLDER}/release.yml": release})
    assert repo.finding("ci", "warning").summary.startswith("The end of CI does not")
    repo.push(workflow(WAKE, {"workflow_run": {"workflows": ["CI"], "types": ["completed"]}}))
    assert repo.verdicts("ci") == ["passed"]
    repo.push(
        {f"{FOLDER}/title.yml": CI.replace("CI", "Title").replace("request", "request_target")}
    )
    assert "Title" in repo.finding("ci", "warning").summary


def test_an_action_must_exist_at_its_path_and_ref(repo, source):
    assert repo.verdicts("actions") == ["passed", "passed"]
    for uses in (f"{source.name}/actions/work@v9", "./elsewhere/actions/work"):
        repo.push(workflow(WORK, "workflow_dispatch", uses=uses))
        assert uses in repo.finding("actions", "failed").summary


def test_an_unseen_action_fails_only_where_it_cannot_be_shared_or_fetched_elsewhere(repo):
    repo.push(workflow(WORK, "workflow_dispatch", uses="owner/unseen/actions/work@main"))
    assert "owner/unseen" in repo.finding("actions", "unchecked").summary
    repo.server_url = "https://github.com"  # only compared: this check runs no git
    assert "--vendor" in repo.finding("actions", "failed").fix
    repo.github_shows(private=True)
    assert "may be private" in repo.finding("actions", "unchecked").summary


def test_a_private_action_needs_a_private_user_and_the_access_setting(repo, source):
    def access(body, status=200):
        repo.github_answers("/actions/permissions/access", body, status, source.name)

    repo.github_shows(source.name, private=True)
    access({"access_level": "user"})
    assert "private repositories" in repo.finding("actions", "failed").summary
    repo.github_shows(private=True)
    assert repo.verdicts("actions") == ["passed", "passed"]
    access({"access_level": "none"})
    assert "General → Access" in repo.finding("actions", "failed").fix
    access({"message": "Forbidden"}, 403)
    assert source.name in repo.finding("actions", "unchecked").summary


def test_disabled_actions_fail(repo):
    repo.state.actions_enabled = False
    assert repo.verdicts("policy") == ["failed"]


def test_the_policy_also_holds_for_what_an_action_uses(repo):
    steps = "[{uses: actions/checkout@v6}, {uses: maker/setup@v1}]"
    repo.push({"tools/actions/tick/action.yml": f"runs: {{using: composite, steps: {steps}}}"})

    def select(**selection):
        selection["github_owned_allowed"] = True
        repo.github_answers("/actions/permissions/selected-actions", selection)

    repo.github_answers("/actions/permissions", {"enabled": True, "allowed_actions": "selected"})
    select()
    assert "maker/setup@v1" in repo.finding("policy", "failed").fix
    select(verified_allowed=True)
    assert repo.verdicts("policy") == ["warning"]
    select(patterns_allowed=["maker/*"])
    assert repo.verdicts("policy") == ["passed"]
    repo.github_answers("/actions/permissions", {"enabled": True, "sha_pinning_required": True})
    assert repo.verdicts("policy") == ["failed", "failed"]


def test_a_secret_of_the_organisation_counts(repo):
    repo.github_shows(owner={"login": "owner", "type": "Organization"})
    shared = {"total_count": 1, "secrets": [{"name": MODEL_KEY}]}
    repo.github_answers("/actions/organization-secrets", shared)
    assert repo.verdicts("model-key") == ["passed"]
    repo.github_answers("/actions/organization-secrets", {"message": "Forbidden"}, 403)
    assert repo.verdicts("model-key") == ["unchecked"]


def test_a_config_that_works_without_a_model_only_warns_of_the_key(repo):
    repo.push({".github/factory.yml": "{engine: command, command: [agent], review: checks}"})
    assert repo.verdicts("model-key") == ["warning"]


def test_half_an_app_fails(repo):
    repo.set_secrets(APP_ID)
    assert APP_PRIVATE_KEY in repo.finding("app", "failed").fix


def test_the_limits_of_github_token_matter_only_without_an_app(repo):
    repo.state.actions_may_open_pulls = False
    repo.push({f"{FOLDER}/ci.yml": CI})
    assert "Allow GitHub Actions to create" in repo.finding("pull-requests", "failed").fix
    assert "Approve workflows" in repo.finding("ci-approval", "warning").fix

    repo.set_secrets(APP_ID, APP_PRIVATE_KEY)
    assert repo.verdicts("pull-requests") == repo.verdicts("ci-approval") == ["passed"]


def test_ci_that_only_a_push_starts_is_named_and_not_said_to_wait_for_approval(repo):
    repo.push({f"{FOLDER}/ci.yml": CI.replace("pull_request", "push")})
    assert "ci.yml never runs" in repo.finding("ci-triggers", "warning").summary
    assert repo.verdicts("ci-approval") == ["passed"]

    repo.has_an_app()
    assert repo.verdicts("ci-triggers") == ["passed"]
    repo.push({f"{FOLDER}/ci.yml": CI.replace("pull_request", "{push: {branches: [feature/**]}}")})
    assert repo.verdicts("ci-triggers") == ["warning"]


def test_the_workflows_of_release_1_work_and_are_told_what_they_lack(repo):
    repo.push({f"{FOLDER}/{file.name}": file.read_text() for file in RELEASE_1.iterdir()})
    assert repo.verdicts("workflows") == repo.verdicts("permissions") == ["passed"]

    found = {it.summary.split()[0]: it for it in repo.findings("up-to-date")}
    assert {it.verdict for it in found.values()} == {"warning"}
    assert set(found) == {WAKE, RELAY, WORK}
    assert "checks of other services" in found[WAKE].summary
    assert "labels" in found[RELAY].summary
    assert "ticks after a failure" in found[WORK].summary
    assert "factory init --force" in found[WORK].fix


def test_an_app_with_a_webhook_is_told_which_events_it_lacks(tmp_path):
    with open_site(tmp_path, clock=SystemClock()) as site:  # the doctor signs with the real time
        repo, asked = Patient(site), Manifest.shipped()
        repo.has_an_app()
        app = site.hub.add_app("Shop", asked.default_permissions, asked.default_events)
        repo.environ = {APP_ID: str(app.id), APP_PRIVATE_KEY: app.pem}
        assert repo.verdicts("app") == ["passed"]

        app.events = [it for it in app.events if it not in ("status", "check_suite")]
        assert "status, check_suite" in repo.finding("app", "warning").summary
        app.events = []
        assert repo.verdicts("app") == ["passed"]


def test_an_empty_repository_is_not_blamed_on_the_token(repo):
    repo.site.hosted.run("update-ref", "-d", "refs/heads/main")
    assert "Nothing has been pushed" in repo.finding("protection", "unchecked").summary
    assert "factory init" in repo.finding("config", "failed").fix


def test_a_damaged_ledger_fails_and_the_probe_leaves_every_ref_as_it_was(repo):
    commit = repo.site.commit("damage", {"ledger.json": '{"goals": 3}'})
    repo.site.hosted.run("update-ref", REF, commit)
    refs = repo.site.hosted.run("for-each-ref").text
    assert "is damaged" in repo.finding("ledger", "failed").summary
    assert repo.verdicts("push") == ["passed"]
    assert repo.site.hosted.run("for-each-ref").text == refs


def test_a_server_that_refuses_custom_refs_fails(repo):
    repo.site.hosted.run("config", "receive.hideRefs", "refs/factory")
    assert "hidden ref" in repo.finding("push", "failed").summary


def test_the_probe_has_the_ledgers_file(repo):
    repo.verdicts("push")
    dangling = repo.site.hosted.run("fsck", "--no-reflogs").text.split()
    assert repo.site.hosted.run("ls-tree", "--name-only", dangling[-1]).text == "ledger.json"


def test_ci_that_gives_secrets_to_agent_written_code_is_a_warning(repo):
    step = CI.replace("make", "'make ${{ secrets.NAME }}'")
    repo.push({".github/workflows/ci.yml": step.replace("NAME", "GITHUB_TOKEN")})
    assert repo.verdicts("exposure") == ["passed"]

    repo.push({".github/workflows/ci.yml": step, ".github/factory.yml": "sandbox: host"})
    assert repo.verdicts("exposure") == ["warning", "warning"]


def test_codex_needs_its_own_key(repo):
    repo.set_secrets(MODEL_KEY)
    repo.push({".github/factory.yml": "engine: [claude-code, codex]"})
    assert "OPENAI_API_KEY" in repo.finding("model-key", "failed").fix
