"""The doctor's requests, and the hub's answers, against GitHub's own specs."""

from bot.cli import doctor
from bot.github.workflows import WORK
from tests.contract.spec import check, operation_for
from tests.support.doctor import ACTION, Patient, invoke, workflow
from tests.support.hub import open_site

OPERATIONS = {
    "actions/get-allowed-actions-repository",
    "actions/get-github-actions-default-workflow-permissions-repository",
    "actions/get-github-actions-permissions-repository",
    "actions/get-repo-actions-policies",
    "actions/get-workflow",
    "actions/get-workflow-access-to-repository",
    "actions/list-repo-organization-secrets",
    "actions/list-repo-secrets",
    "git/get-ref",
    "issues/get-label",
    "repos/get",
    "repos/get-branch-protection",
    "repos/get-branch-rules",
    "repos/get-content",
}


def test_the_doctor_speaks_as_github_specifies(tmp_path):
    with open_site(tmp_path) as site:
        repo, source, exchanges = Patient(site), site.another(), []
        source.commit("main", {"actions/work/action.yml": ACTION})
        repo.push(workflow(WORK, "workflow_dispatch", uses=f"{source.name}/actions/work@main"))
        site.hub.observers.append(exchanges.append)

        for login in ("maintainer", "stranger"):
            invoke(doctor.command, site, login=login)

        # Some requests are made only of a private repository of an organisation with a policy.
        owner = {"login": "owner", "type": "Organization"}
        repo.github_shows(private=True, owner=owner)
        repo.github_shows(source.name, private=True, owner=owner)
        repo.github_answers(
            "/actions/permissions", {"enabled": True, "allowed_actions": "selected"}
        )
        for name in ("actions", "policy", "model-key"):
            repo.findings(name)

    for exchange in exchanges:
        check(exchange)
    assert {operation_for(it.method, it.path)["operationId"] for it in exchanges} == OPERATIONS
