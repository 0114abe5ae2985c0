import pytest

from bot.github.client import Client
from bot.github.identity import ACTIONS, Identity
from bot.github.push_rules import PlannedPush, PushRule, may_bypass, obstacles, push_rules_of
from tests.support.hub import open_site


def pattern(operator, text, **more):
    return {"operator": operator, "pattern": text, **more}


@pytest.mark.parametrize(
    ("kind", "parameters", "push", "refuses"),
    [
        ("creation", {}, {}, True),
        ("creation", {}, {"is_new": False}, False),
        ("pull_request", {}, {}, True),
        ("non_fast_forward", {}, {}, False),
        ("required_status_checks", {}, {}, True),
        ("required_status_checks", {"do_not_enforce_on_create": True}, {}, False),
        ("workflows", {}, {}, True),
        ("workflows", {"do_not_enforce_on_create": True}, {}, False),
        ("workflows", {"do_not_enforce_on_create": True}, {"is_new": False}, True),
        ("required_signatures", {}, {}, False),
        ("required_signatures", {}, {"identity": Identity("ada", 1)}, True),
        ("branch_name_pattern", pattern("regex", "^(feature|fix)/"), {}, True),
        ("branch_name_pattern", pattern("regex", r"^\pL+/"), {}, False),
        ("commit_author_email_pattern", pattern("ends_with", "@example.com"), {}, True),
        ("committer_email_pattern", pattern("contains", "[bot]"), {}, False),
        ("committer_email_pattern", pattern("contains", "[bot]"), {"is_signed": True}, True),
        ("commit_message_pattern", pattern("starts_with", "fix"), {}, False),
        (
            "commit_message_pattern",
            pattern("starts_with", "fix"),
            {"messages": ["a", "fix"]},
            False,
        ),
        (
            "commit_message_pattern",
            pattern("contains", "a", negate=True),
            {"messages": ["a"]},
            True,
        ),
    ],
)
def test_only_a_rule_that_is_sure_to_refuse_is_an_obstacle(kind, parameters, push, refuses):
    planned = PlannedPush(**{"branch": "factory/task-2", "identity": ACTIONS, **push})
    assert bool(obstacles([PushRule(type=kind, parameters=parameters)], planned)) == refuses


def test_a_ruleset_says_who_may_bypass_it(tmp_path):
    with open_site(tmp_path) as site:
        site.hub.set_rules(site.name, [{"type": "creation"}], "factory/*", bypass=["maintainer"])
        for login in ("maintainer", "writer"):
            token = site.user(login).token
            client = Client(site.url, site.name, lambda token=token: token, site.clock)
            (rule,) = push_rules_of(client, "factory/task-2")
            assert may_bypass(client, Identity(login, 1), rule) == (login == "maintainer")


@pytest.mark.parametrize("is_creation_exempt", [False, True])
def test_workflows_rule_is_an_obstacle_exactly_when_push_is_refused(tmp_path, is_creation_exempt):
    with open_site(tmp_path) as site:
        required = [{"path": ".github/workflows/scan.yml", "repository_id": 1}]
        parameters = {"workflows": required, "do_not_enforce_on_create": is_creation_exempt}
        site.set_rules("factory/*", workflows=parameters)
        client = Client(site.url, site.name, lambda: site.maintainer.token, site.clock)
        push = PlannedPush("factory/task-2", ACTIONS)

        is_predicted = bool(obstacles(push_rules_of(client, push.branch), push))
        is_refused = site.maintainer.push(push.branch, {"a.txt": "a"}).status != 0

    assert is_predicted == is_refused == (not is_creation_exempt)
