"""Rules and policies. Each test starts from a repository that is set up well."""

import pytest

from bot.github.identity import ACTIONS
from bot.github.workflows import FOLDER, WORK
from tests.support.doctor import CI

UPGRADE = "Upgrade to GitHub Pro or make this repository public to enable this feature."
CONFIG = ".github/factory.yml"
CI_FILE = f"{FOLDER}/ci.yml"
ONLY_REBASE = {"allowed_merge_methods": ["rebase"]}


def required(*names):
    return {"required_status_checks": [{"context": name} for name in names]}


def pattern(operator, text, negate=False):
    return {"operator": operator, "pattern": text, "negate": negate}


def test_each_rule_is_weighed_by_what_it_does_to_a_merge(repo):
    for kind, parameters, verdict in [
        ("non_fast_forward", {}, "passed"),
        ("required_linear_history", {}, "passed"),
        ("pull_request", {"required_approving_review_count": 0}, "passed"),
        ("pull_request", {"required_approving_review_count": 1}, "warning"),
        ("pull_request", ONLY_REBASE, "passed"),
        ("required_status_checks", {"strict_required_status_checks_policy": True}, "passed"),
        ("required_signatures", {}, "passed"),
        ("code_scanning", {}, "warning"),
        ("pull_request", {"allowed_merge_methods": []}, "failed"),
        ("commit_author_email_pattern", pattern("ends_with", "@example.com"), "failed"),
        ("committer_email_pattern", pattern("ends_with", "@github.com"), "passed"),
        ("commit_message_pattern", pattern("regex", r"^feat.*\(#\d+\)"), "passed"),
    ]:
        repo.state.rules = [{"type": kind, "parameters": parameters}]
        assert repo.verdicts("rulesets") == [verdict], kind


def test_restricted_updates_fail_even_for_an_app_that_may_bypass_them(repo):
    repo.has_an_app()
    repo.site.set_rules(bypass=["factory[bot]"], update={})
    assert "Restrict updates" in repo.finding("rulesets", "failed").fix


def test_rules_that_leave_no_merge_method_between_them_fail(repo):
    repo.site.set_rules(pull_request={"allowed_merge_methods": ["merge"]})
    assert repo.verdicts("rulesets") == ["passed"]
    linear = {"required_linear_history": {"enabled": True}}
    repo.github_answers("/branches/main/protection", linear)
    assert repo.verdicts("protection") == ["failed"]
    repo.github_shows(allow_merge_commit=False)
    assert (repo.verdicts("rulesets"), repo.verdicts("protection")) == (["failed"], ["passed"])


def test_rebase_merges_alone_cannot_be_signed_and_suffer_without_force_pushes(repo):
    repo.site.set_rules(pull_request=ONLY_REBASE, required_signatures={})
    assert "unsigned" in repo.finding("rulesets", "failed").summary
    repo.site.set_rules(pull_request=ONLY_REBASE)
    repo.site.set_rules("~ALL", non_fast_forward={})
    assert "Force pushes" in repo.finding("rulesets", "warning").summary


def test_a_merge_queue_needs_an_app_and_ci_that_runs_in_it(repo):
    repo.site.set_rules(merge_queue={})
    assert "factory app create" in repo.finding("rulesets", "failed").fix
    repo.has_an_app()
    assert repo.verdicts("rulesets") == ["passed"]
    repo.push({CI_FILE: CI, f"{FOLDER}/docs.yml": CI.replace("test:", "docs:")})
    assert "merge_group" in repo.finding("rulesets", "failed").fix

    repo.push({CI_FILE: CI.replace("pull_request", "[pull_request, merge_group]")})
    repo.site.set_rules(merge_queue={}, required_status_checks=required("test"))
    assert repo.verdicts("rulesets") == ["passed"]
    repo.site.set_rules(merge_queue={}, required_status_checks=required("test", "docs"))
    assert "docs.yml" in repo.finding("rulesets", "failed").summary


def test_a_required_check_that_is_ignored_fails(repo):
    repo.push({CONFIG: "ignore_checks: ['vercel*']"})
    repo.site.set_rules(required_status_checks=required("Vercel - shop", "other"))
    assert "Vercel - shop" in repo.finding("rulesets", "failed").summary
    classic = {"required_status_checks": {"contexts": ["vercel"]}}
    repo.github_answers("/branches/main/protection", classic)
    assert "ignore_checks" in repo.finding("protection", "failed").fix


@pytest.mark.parametrize(
    ("on", "without_an_app", "with_one"),
    [
        ("pull_request", "passed", "passed"),
        ("push", "failed", "passed"),
        ("{push: {branches: [main]}}", "failed", "failed"),
        ("{push: {branches: ['*']}}", "failed", "failed"),
        ("{pull_request: {branches: [develop]}}", "failed", "failed"),
        ("{pull_request: {types: [labeled]}}", "failed", "failed"),
    ],
)
def test_a_required_check_must_come_from_ci_that_runs(repo, on, without_an_app, with_one):
    repo.push({CI_FILE: CI.replace("pull_request", on)})
    repo.site.set_rules(required_status_checks=required("test (3.12)", "another service"))
    assert repo.verdicts("rulesets") == [without_an_app]
    repo.has_an_app()
    assert repo.verdicts("rulesets") == [with_one]


def test_hidden_protection_is_told_from_none(repo):
    for status, body, verdict in [
        (404, {"message": "Branch not protected"}, "passed"),
        (403, {"message": UPGRADE}, "passed"),
        (404, {"message": "Not Found"}, "unchecked"),
        (200, {"required_status_checks": {"strict": True}}, "passed"),
        (200, {"lock_branch": {"enabled": True}}, "failed"),
        (200, {"restrictions": {"apps": []}}, "failed"),
        (200, {"restrictions": {"apps": [{"slug": "one"}]}}, "warning"),
    ]:
        repo.github_answers("/branches/main/protection", body, status)
        assert repo.verdicts("protection") == [verdict], body


def test_each_rule_on_task_branches_is_weighed_by_what_it_does_to_a_push(repo):
    for kind, parameters, verdict in [
        ("required_signatures", {}, "passed"),
        ("non_fast_forward", {}, "passed"),
        ("creation", {}, "failed"),
        ("update", {}, "failed"),
        ("pull_request", {}, "failed"),
        ("required_status_checks", required("test") | {"do_not_enforce_on_create": True}, "failed"),
        ("branch_name_pattern", pattern("regex", "^(feat|fix)/"), "failed"),
        ("branch_name_pattern", pattern("regex", "^(feat|factory)/"), "passed"),
        ("commit_author_email_pattern", pattern("ends_with", "@example.com"), "failed"),
        ("committer_email_pattern", pattern("contains", "[bot]@"), "passed"),
        ("commit_message_pattern", pattern("regex", r"^SHOP-\d+"), "failed"),
        ("commit_message_pattern", pattern("regex", "^(feat|fix): "), "passed"),
    ]:
        repo.site.set_rules("factory/**", **{kind: parameters})
        assert repo.verdicts("task-branches") == [verdict], (kind, parameters)


def test_a_pattern_for_messages_is_held_against_the_config(repo):
    repo.site.set_rules("factory/**", commit_message_pattern=pattern("contains", "Signed-off-by"))
    assert "`sign_off`" in repo.finding("task-branches", "failed").fix
    repo.push({CONFIG: "sign_off: true"})
    assert repo.verdicts("task-branches") == ["passed"]


def test_with_an_app_such_a_rule_only_warns_if_an_app_may_bypass_it(repo):
    repo.has_an_app()
    repo.github_answers("/rules/branches/factory/task-1", [{"type": "update", "ruleset_id": 7}])
    for ruleset, verdict in [
        ({"bypass_actors": [{"actor_type": "Team"}]}, "failed"),
        ({"bypass_actors": [{"actor_type": "Integration", "bypass_mode": "always"}]}, "warning"),
        ({}, "warning"),  # the token is not shown who may
    ]:
        repo.github_answers("/rulesets/7", ruleset)
        assert "Exclude by pattern" in repo.finding("task-branches", verdict).fix


def test_rule_that_refuses_evidence_push_warns(repo):
    for kind, parameters, verdict in [
        ("non_fast_forward", {}, "passed"),
        ("commit_message_pattern", pattern("starts_with", "Screenshots"), "passed"),
        ("commit_message_pattern", pattern("regex", "^(feat|fix): "), "warning"),
        ("required_signatures", {}, "warning"),
        ("creation", {}, "warning"),
    ]:
        repo.site.set_rules("factory-*", **{kind: parameters})
        assert repo.verdicts("evidence-branch") == [verdict], (kind, parameters)
        assert repo.verdicts("task-branches") == ["passed"]
    assert "pattern: factory-evidence" in repo.finding("evidence-branch", "warning").fix

    repo.site.commit("factory-evidence", {"E1.jpg": ""})
    assert repo.verdicts("evidence-branch") == ["passed"]


def test_a_branch_called_factory_fails(repo):
    repo.site.commit("factory-tour", {"a.txt": ""})
    assert repo.verdicts("task-branches") == ["passed"]
    repo.site.commit("factory", {"a.txt": ""})
    assert "called factory" in repo.finding("task-branches", "failed").summary


def test_signs_that_commits_need_a_sign_off_warn_until_it_is_on(repo):
    repo.site.set_rules(required_status_checks=required("DCO"))
    assert "required check" in repo.finding("sign-off", "warning").summary
    repo.push({".github/dco.yml": "require: {members: false}"})
    assert "dco.yml" in repo.finding("sign-off", "warning").summary
    repo.github_shows(web_commit_signoff_required=True)
    assert "the setting" in repo.finding("sign-off", "warning").summary
    repo.push({CONFIG: "sign_off: true"})
    assert repo.verdicts("sign-off") == ["passed"]


def test_pull_requests_that_are_off_or_restricted_fail_with_an_app_too(repo):
    repo.has_an_app()
    for setting in ({"enabled": False}, {"creation_policy": "collaborators_only"}):
        repo.site.hub.set_pull_requests(repo.site.name, **setting)
        assert repo.verdicts("pull-requests") == ["failed"]


def test_a_policy_that_bars_the_bots_dispatch_fails(repo):
    for policy, verdicts in [
        ({"actors": ["maintainer"]}, {"failed"}),
        ({"actors": ["maintainer", ACTIONS.login]}, {"passed"}),
        ({"actors": ["maintainer"], "enforcement": "evaluate"}, {"passed"}),
        ({"events": ["issues", "workflow_dispatch"]}, {"warning"}),
        ({"events": ["issues"]}, {"failed", "warning"}),
    ]:
        repo.site.hub.set_actions_policy(repo.site.name, **policy)
        assert set(repo.verdicts("who-may-start")) == verdicts, policy


def test_with_an_app_the_policy_must_name_one_and_the_relay_needs_the_bot_of_actions(repo):
    repo.has_an_app()
    for actors, verdicts in [
        ([ACTIONS.login], {"failed"}),
        (["one[bot]"], {"unchecked", "warning"}),
        (["one[bot]", ACTIONS.login], {"unchecked"}),
    ]:
        repo.site.hub.set_actions_policy(repo.site.name, actors=actors)
        assert set(repo.verdicts("who-may-start")) == verdicts, actors


@pytest.mark.parametrize(("file", "verdict"), [("release.yml", "passed"), (WORK, "failed")])
def test_a_policy_counts_only_for_the_workflows_that_it_names(repo, file, verdict):
    policy = {
        "name": "Few",
        "source": "owner",
        "enforcement": "active",
        "conditions": {"workflow_path": {"include": [f"{FOLDER}/{file}"], "exclude": []}},
        "rules": [{"parameters": {"allowed_events": ["push"]}}],
    }
    repo.github_answers("/actions/policies", {"total_count": 1, "policies": [policy]})
    assert repo.verdicts("who-may-start") == [verdict]
