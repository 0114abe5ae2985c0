from dataclasses import replace

import pytest

from bot.core.model.brief import ChangeRequest
from bot.core.model.jobs.develop import Developed
from bot.core.model.results import Cause
from bot.core.model.verdict import Feedback
from bot.errors import OutOfBudget
from bot.git import GitDir, GitFailed
from bot.github.push_rules import PushRule
from bot.jobs.develop import develop
from bot.jobs.pushing import PAUSES
from tests.support.origin import Origin
from tests.unit.jobs.test_develop import RED, earlier_work, merge_check, parents, spec


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"shared": "old\n"})
    return origin


def refuse(origin, words, unless="false"):
    hook = origin.git_dir.path / "hooks/update"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"""#!/bin/sh
        test "$1" != refs/heads/task || {unless} || {{ echo "{words}"; exit 1; }}
    """)
    hook.chmod(0o755)
    return hook


def refused_work(origin, agent="echo hi > hello; echo Done."):
    """The spec of the job that follows, once pushes are taken again."""
    hook = refuse(origin, "GH013: no")
    failure = develop(spec(), origin.context(agent))
    hook.unlink()
    assert failure.cause is Cause.PUSH_REFUSED
    return spec().model_copy(update={"unpushed": failure.unpushed})


def test_the_next_job_only_pushes_and_is_free(origin):
    job, context = refused_work(origin), origin.context(engine=None, open_room=None)
    assert not job.costs_money(context.config)
    result = develop(job, context)
    assert (result.head, result.summary, result.unpushed) == (origin.tip("task"), "Done.", None)


def test_a_new_request_sends_the_agent_on_from_the_kept_work(origin):
    job = refused_work(origin).model_copy(update={"requests": (ChangeRequest(by="a", text="b"),)})
    context = origin.context("cp hello more")
    assert job.costs_money(context.config)
    develop(job, context)
    assert origin.paths("task") == ["hello", "more", "shared"]
    assert parents(origin) == [origin.tip("main")]


def test_kept_work_that_is_gone_is_done_again_but_not_for_free(origin):
    job = refused_work(origin)
    job = job.model_copy(update={"unpushed": job.unpushed.model_copy(update={"commit": "1" * 40})})

    class Broke:
        programs = ()

        def run(self, *_):
            raise OutOfBudget("It is used up.")

    failure = develop(job, origin.context(engine=lambda _: Broke()))
    assert (failure.cause, failure.unpushed.meets) == (Cause.OUT_OF_BUDGET, None)
    assert isinstance(develop(job, origin.context("touch again")), Developed)


def test_kept_work_that_conflicts_with_a_persons_push_goes_back_to_the_agent(origin):
    job, theirs = refused_work(origin), earlier_work(origin, hello="theirs\n")
    job = job.model_copy(update={"unpushed": develop(job, origin.context()).unpushed})
    develop(job, origin.context("grep -v '^[<=>]' hello > both; mv both hello"))
    assert origin.read("task", "hello") == "hi\ntheirs\n"
    assert parents(origin) == [theirs]


def test_a_workflow_patch_reaches_a_person_once_the_rest_is_pushed(origin):
    job = refused_work(origin, "mkdir -p .github/workflows; touch hello .github/workflows/ci.yml")
    assert develop(job, origin.context(engine=None)).cause is Cause.WORKFLOW_FILE
    assert "hello" in origin.paths("task")


def test_an_outage_is_waited_out_for_some_minutes(origin, monkeypatch):
    def down(*_):
        raise GitFailed("git push failed: The requested URL returned error: 503")

    monkeypatch.setattr(GitDir, "push", down)
    context = origin.context("touch hello")
    began = context.clock.now()
    failure = develop(spec(), context)
    assert (failure.cause, bool(failure.unpushed)) == (Cause.OUTAGE, True)
    assert context.clock.now() - began == sum(PAUSES[1:], PAUSES[0])


def test_a_push_whose_answer_was_lost_is_not_made_twice(origin, monkeypatch):
    push = GitDir.push

    def unanswered(*arguments):
        push(*arguments)
        raise GitFailed("git ls-remote failed: Connection reset")

    monkeypatch.setattr(GitDir, "push", unanswered)
    assert develop(spec(), origin.context("touch hello")).head == origin.tip("task")
    assert parents(origin) == [origin.tip("main")]


def test_a_refusal_that_asks_for_signatures_is_met_by_signing(origin):
    def sign(tree, parents, message):
        return origin.git("commit-tree", tree, "-p", parents[0], "-m", "signed")

    refuse(origin, "GH006: must have valid signatures", 'git log -1 "$3" | grep -q signed')
    assert develop(spec(), origin.context("touch hello", sign=sign)).head == origin.tip("task")
    assert not origin.git_dir.refs("refs/factory/")


def test_a_commit_that_github_did_not_sign_is_kept_and_not_pushed(origin):
    rules = lambda _: (PushRule(type="required_signatures"),)  # noqa: E731
    failure = develop(spec(), origin.context("touch hello", push_rules=rules))
    assert "did not sign" in failure.detail
    assert list(origin.git_dir.refs("refs/").values()).count(failure.unpushed.commit) == 1
    assert origin.tip("task") is None


def test_a_rule_that_may_be_bypassed_stops_nothing(origin):
    context = origin.context("touch hello", push_rules=lambda _: (PushRule(type="update"),))
    assert isinstance(develop(spec(), replace(context, may_bypass=lambda _: True)), Developed)


def test_no_change_for_a_failure_of_ci_leaves_the_branch_as_it_is(origin, tmp_path):
    tip = earlier_work(origin)
    origin.commit("main", {"other": ""})
    job = spec(Feedback(merge_check=merge_check(tip, RED), by_ci=True))
    result = develop(job, origin.context(f"cat > {tmp_path}/prompt; echo It is the CLA."))
    assert result == Developed(head=tip, summary="It is the CLA.")
    assert origin.tip("task") == tip
    assert "change nothing, and end by saying why" in (tmp_path / "prompt").read_text()


@pytest.mark.parametrize(
    ("files", "title"),
    [
        ({"commitlint.config.mjs": ""}, "feat: add a greeting"),
        (
            {".github/workflows/pr.yml": "uses: a/action-semantic-pull-request"},
            "feat: add a greeting",
        ),
        ({"package.json": '{"commitlint": {}}'}, "feat: add a greeting"),
        ({"package.json": "{}", "notes": "commitlint"}, None),
    ],
)
def test_a_tool_that_reads_titles_decides_their_form(origin, files, title):
    origin.commit("main", files)
    assert develop(spec(), origin.context("touch hello.py")).title == title
