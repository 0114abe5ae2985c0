"""Paid work survives a refused push, and a push that cannot succeed is not paid for."""

from datetime import timedelta

import pytest

from bot.errors import OutOfBudget
from bot.jobs.contexts import JobContexts
from tests.stories.scripted import asks, raises, stories, writes

CI = ".github/workflows/ci.yml"
TIMED_OUT = "Unable to determine if workflow can be created or updated due to timeout"
RULE = "error: GH013: Repository rule violations found. Not today."


def refuse_task_branches(factory, words, times=1_000):
    """Until the file that this gives is deleted. It holds for pushes by path."""
    hook, count = factory.site.hosted.path / "hooks/update", factory.site.hosted.path / "refusals"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"""#!/bin/sh
        case "$1" in refs/heads/factory/*) echo >> {count};; *) exit 0;; esac
        test "$(wc -l < {count})" -gt {times} && exit 0
        echo "{words}"; exit 1
    """)
    hook.chmod(0o755)
    return hook


def on_a_new_runner(factory):
    factory.contexts = JobContexts(factory.remote, factory.site.folder / "new", factory.environ)


def rule_all_branches(factory, *kinds, **parameters):
    given = {"parameters": parameters} if parameters else {}
    factory.hub.set_rules(factory.site.name, [{"type": it} | given for it in kinds], "~ALL")
    factory.push_over_http()


def rule_task_branches(factory, kind, **parameters):
    rule = {"type": kind, "parameters": parameters}
    factory.hub.set_rules(factory.site.name, [rule], "factory/*")
    factory.push_over_http()


def then(*acts):
    return lambda assignment, room: [act(assignment, room) for act in acts][-1]


def kept_refs(factory):
    return factory.site.hosted.refs("refs/factory/unpushed/")


def test_a_passing_refusal_repeats_the_push_and_not_the_agent(factory):
    refuse_task_branches(factory, TIMED_OUT, times=3)
    assert factory.label_goal(stories("a")).done
    assert len(factory.script.dev_prompts["a"]) == 1


def test_refused_work_is_pushed_by_another_runner_once_a_person_has_mended_the_cause(factory):
    hook = refuse_task_branches(factory, RULE)
    task = factory.label_goal(stories("a")).task("a")
    for _ in range(3):
        factory.watchdog(after=timedelta(minutes=10))
    assert "Not today." in task.comments[-1]
    assert "git fetch origin refs/factory/unpushed/" in task.comments[-1]

    hook.unlink()
    on_a_new_runner(factory)
    task.reply("/factory retry")

    assert task.merged
    assert "Wrote a.txt." in task.pull_request["body"]
    assert len(factory.script.dev_prompts["a"]) == 1
    assert not kept_refs(factory)
    factory.expect("I am trying again")


@pytest.mark.parametrize("ending", [asks("UTC?"), raises(OutOfBudget("It is used up."))])
def test_unfinished_work_survives_a_refused_push(factory, ending):
    hook = refuse_task_branches(factory, RULE)
    dev = {"a": [then(writes({"half.txt": ""}), ending)]}
    goal = factory.label_goal(stories("a"), dev=dev, until=lambda _: kept_refs(factory))

    hook.unlink()
    on_a_new_runner(factory)
    factory.settle()
    if goal.task("a").needs_human:
        assert "UTC?" in goal.task("a").comments[-1]
        goal.task("a").reply("Yes.")

    assert goal.done
    assert factory.file("half.txt") == ""
    assert not kept_refs(factory)


@pytest.mark.parametrize("theirs", [{}, {"a.txt": "theirs\n"}], ids=["clean", "conflict"])
def test_a_workflow_file_changes_on_the_base_while_the_agent_works(factory, theirs):
    factory.push({CI: "on: pull_request # 1\n"})
    factory.push_over_http()
    bump = lambda *_: factory.push({CI: "on: pull_request # 2\n", **theirs})  # noqa: E731
    first = then(bump, writes({"a.txt": "mine\n", "paid.txt": ""}))

    assert factory.label_goal(stories("a"), dev={"a": [first]}).done

    assert factory.file("paid.txt") == ""
    assert factory.file(CI).endswith("# 2\n")
    assert len(factory.script.dev_prompts["a"]) == 1 + len(theirs)


def test_where_force_pushes_are_barred_a_conflict_ends_in_a_merge(factory):
    rule_all_branches(factory, "non_fast_forward")
    first = then(lambda *_: factory.push({"a.txt": "theirs\n"}), writes({"a.txt": "mine\n"}))

    task = factory.label_goal(stories("a"), dev={"a": [first]}).task("a")

    assert task.merged
    assert len(factory.script.dev_prompts["a"]) == 2
    head = task.pull_request["head"]["sha"]
    assert len(factory.site.hosted.run("rev-parse", f"{head}^@").text.split()) == 2


@pytest.mark.parametrize("everywhere", [False, True])
def test_commits_are_signed_where_a_rule_asks_for_it(factory, everywhere):
    factory.push_over_http()
    if everywhere:
        rule_all_branches(factory, "required_signatures")
    else:
        factory.set_rules(required_signatures=None)

    task = factory.label_goal(stories("a")).task("a")

    assert task.merged
    assert task.pull_request["head"]["sha"] in factory.site.repo.state.signed_commits
    assert not kept_refs(factory)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("creation", {}),
        ("commit_message_pattern", {"operator": "starts_with", "pattern": "JIRA-"}),
    ],
)
def test_a_rule_that_no_push_can_pass_is_named_before_an_agent_runs(factory, kind, parameters):
    rule_task_branches(factory, kind, **parameters)
    task = factory.label_goal(stories("a")).task("a")
    assert kind in task.comments[-1]
    assert not factory.script.dev_prompts
