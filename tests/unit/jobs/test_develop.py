from types import SimpleNamespace

import pytest

from bot.agents import dev
from bot.core.model.brief import Question
from bot.core.model.checks import CheckRun, Leftovers, MergeCheck
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed, DevelopSpec
from bot.core.model.results import Asked, Cause
from bot.core.model.verdict import CriterionVerdict, Feedback, Finding, Judgement
from bot.errors import Unavailable
from bot.jobs.develop import develop
from tests.support.origin import TASK, Origin

RED = CheckRun(command="pytest", passed=False, log="1 failed")
REJECTION = Judgement(
    summary="Not yet.",
    criteria=(CriterionVerdict(criterion="It says hello", met=False, evidence="It says hi"),),
    findings=(Finding(problem="Wrong word", path="hello", line=1),),
)


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"shared": "old\n"})
    return origin


@pytest.fixture
def prompt(tmp_path):
    return tmp_path / "prompt"


def spec(feedback=None, **commands):
    return DevelopSpec(
        task=TASK,
        architecture="One module.",
        environment=Environment(**commands),
        base_branch="main",
        branch="task",
        attempt=1,
        feedback=feedback,
    )


def earlier_work(origin, **files):
    return origin.commit("task", files or {"hello": "hi\n"}, start=origin.tip("main"))


def merge_check(head, *runs, tree="merged"):
    return MergeCheck(base_tree="base", head=head, tree=tree, runs=runs)


def conflict(origin):
    tip = earlier_work(origin, shared="mine\n")
    origin.commit("main", {"shared": "theirs\n", "manual": "<<<<<<< looks like this\n"})
    return spec(Feedback(merge_check=merge_check(tip, tree=None)))


def parents(origin):
    return origin.git("rev-parse", "task^@").split()


def developed(origin, *paths):
    return Developed(head=origin.tip("task"), started_from=origin.tip("main"), paths=paths)


def bounced(result):
    assert result.cause is Cause.BOUNCE
    return result.detail


def test_the_agents_files_become_one_pushed_commit(origin, prompt):
    result = develop(
        spec(checks=("pytest -q",)), origin.context(f"cat > {prompt}; echo hi > hello")
    )
    assert result == developed(origin, "hello")
    assert parents(origin) == [origin.tip("main")]
    assert origin.read("task", "hello") == "hi\n"
    for part in ("Say hello.", "- It says hello", "One module.", "`pytest -q`", "FACTORY_QUESTION"):
        assert part in prompt.read_text()
    assert "Earlier work" not in prompt.read_text()


def test_a_commit_message_closes_no_issue(origin):
    task = TASK.model_copy(update={"title": "Fixes #1"})
    develop(spec().model_copy(update={"task": task}), origin.context("touch hello"))
    assert "Fixes #1" not in origin.git("log", "-1", "task")


def test_a_failed_setup_is_the_agents_to_fix_and_its_files_stay_out(origin, prompt):
    setup = ("touch made", "echo no manifest | tr n N; exit 1")
    develop(spec(setup=setup), origin.context(f"cat > {prompt}; test -e made; touch manifest"))
    assert origin.paths("task") == ["manifest", "shared"]
    assert "No maNifest" in prompt.read_text()


def test_a_rejection_goes_back_with_its_findings_and_the_branch_grows(origin, prompt):
    tip = earlier_work(origin)
    origin.commit("main", {"other": ""})
    feedback = Feedback(merge_check=merge_check(tip), judgement=REJECTION, note="Use English.")
    develop(spec(feedback), origin.context(f"cat > {prompt}; echo hello >> hello"))
    assert parents(origin) == [tip]
    for part in ("It says hi", "- hello:1: Wrong word\n", "Use English."):
        assert part in prompt.read_text()


def test_failed_checks_are_fixed_on_top_of_todays_base(origin, prompt):
    tip = earlier_work(origin)
    base = origin.commit("main", {"other": ""})
    develop(
        spec(Feedback(merge_check=merge_check(tip, RED))),
        origin.context(f"cat > {prompt}; cp other hello"),
    )
    assert parents(origin) == [tip, base]
    assert "1 failed" in prompt.read_text()


def test_a_conflict_reaches_the_agent_as_markers_and_ends_as_a_merge(origin, prompt):
    job, tip = conflict(origin), origin.tip("task")
    agent = f"cat > {prompt}; grep -v '^[<=>]' shared > both; mv both shared"
    assert develop(job, origin.context(agent)) == developed(origin, "shared")
    assert parents(origin) == [tip, origin.tip("main")]
    assert origin.read("task", "shared") == "mine\ntheirs\n"
    assert "- `shared`" in prompt.read_text()


@pytest.mark.parametrize("agent", ["true", "mv shared moved", "touch more; exit 1"])
def test_leftover_markers_are_never_pushed(origin, agent):
    job, tip = conflict(origin), origin.tip("task")
    assert bounced(develop(job, origin.context(agent)))
    assert origin.tip("task") == tip


def test_a_question_is_asked_and_the_work_so_far_is_kept(origin):
    result = develop(
        spec(), origin.context('touch half; echo "UTC?" > "$FACTORY_QUESTION"; exit 1')
    )
    assert result == Asked(question=Question(text="UTC?"), started_from=origin.tip("main"))
    assert origin.paths("task") == ["half", "shared"]


@pytest.mark.parametrize("make", ["touch", "mkfifo", 'ln -s "$PWD/shared"'])
def test_only_text_in_a_plain_file_is_a_question(origin, make):
    result = develop(spec(), origin.context(f'touch hello; {make} "$FACTORY_QUESTION"'))
    assert isinstance(result, Developed)


@pytest.mark.parametrize(("ending", "reason"), [("exit 7", "exit 7"), ("sleep 600", "out of time")])
def test_an_agent_that_fails_bounces_with_its_log_and_keeps_its_work(
    origin, monkeypatch, ending, reason
):
    monkeypatch.setattr(dev, "AGENT_SECONDS", 0.5)
    detail = bounced(develop(spec(), origin.context(f"touch half; echo stuck; {ending}")))
    assert "stuck" in detail
    assert reason in detail
    assert "half" in origin.paths("task")


def test_work_done_before_an_outage_is_kept(origin):
    def run(assignment, room, gateway):
        (room.worktree / "half").touch()
        raise Unavailable("overloaded")

    with pytest.raises(Unavailable):
        develop(spec(), origin.context(engine=lambda name: SimpleNamespace(run=run, programs=())))
    assert "half" in origin.paths("task")


def test_no_change_is_not_done(origin):
    assert "changed nothing" in bounced(develop(spec(setup=("touch made",)), origin.context()))
    assert origin.tip("task") is None


def test_undoing_all_earlier_work_is_not_done(origin):
    earlier_work(origin)
    origin.commit("main", {"other": ""})
    assert "changed nothing" in bounced(develop(spec(), origin.context("rm hello")))


def test_no_change_after_a_rejection_is_not_done(origin):
    tip = earlier_work(origin)
    origin.commit("main", {"other": ""})
    for feedback in (Feedback(judgement=REJECTION), Feedback(merge_check=merge_check(tip, RED))):
        assert "changed nothing" in bounced(develop(spec(feedback), origin.context()))
    assert origin.tip("task") == tip


@pytest.mark.parametrize(
    "feedback",
    [None, Feedback(note="UTC"), Feedback(merge_check=merge_check("an older head", RED))],
)
def test_work_that_was_never_reviewed_needs_no_addition(origin, feedback):
    tip = earlier_work(origin)
    assert develop(spec(feedback), origin.context()) == Developed(head=tip, paths=("hello",))


def test_a_job_that_lost_its_claim_pushes_nothing(origin):
    result = develop(spec(), origin.context("touch hello", still_claimed=lambda: False))
    assert result.cause is Cause.CRASH
    assert origin.tip("task") is None


def test_a_push_that_came_meanwhile_is_not_overwritten(origin):
    def someone_pushes():
        return bool(origin.commit("task", {"theirs": "theirs"}))

    earlier_work(origin)
    result = develop(spec(), origin.context("echo mine > theirs", still_claimed=someone_pushes))
    assert result.cause is Cause.CRASH
    assert origin.read("task", "theirs") == "theirs"


def test_every_kind_that_is_left_out_is_named_and_the_rest_is_pushed(origin):
    origin.commit("main", {".gitattributes": "*.png filter=lfs\n"})
    agent = f"""
        echo hi | tee hello $(seq -f %g.png 30); truncate -s 3G dump; echo ghp_{"a1B2" * 9} > key
        mkdir -p .github/workflows; echo "on: push" > .github/workflows/ci.yml
    """
    detail = bounced(develop(spec(), origin.context(agent)))
    assert origin.paths("task") == [".gitattributes", "hello", "shared"]
    for part in ("`1.png`", "and 10 more", "LFS", "`dump`", "100 MB", "`key`", "+on: push"):
        assert part in detail


def test_a_question_names_what_was_left_out(origin):
    result = develop(
        spec(), origin.context('truncate -s 1G dump; echo "UTC?" > "$FACTORY_QUESTION"')
    )
    assert "`dump`" in result.question.text


def test_what_the_checks_make_is_named_in_the_account_and_costs_no_attempt(origin):
    job = spec().model_copy(update={"leftovers": Leftovers(made=("out/",))})
    result = develop(job, origin.context("mkdir out; touch hello out/report"))
    assert origin.paths("task") == ["hello", "shared"]
    assert "`out/`" in result.summary


def test_either_side_of_a_conflict_under_lfs_can_be_taken(origin):
    origin.commit("main", {".gitattributes": "shared filter=lfs merge=lfs -text\n"})
    result = develop(conflict(origin), origin.context("git show HEAD^1:shared > shared"))
    assert result == developed(origin, "shared")
    assert origin.read("task", "shared") == "mine\n"


def test_the_agent_is_told_of_a_submodule_that_is_missing(origin, prompt):
    settings = '[submodule "lib"]\npath = lib\nurl = /nowhere\n'
    origin.commit("main", {".gitmodules": settings, "lib": ("160000", "1" * 40)})
    develop(spec(), origin.context(f"cat > {prompt}"))
    assert "could not be fetched, and are empty: lib." in prompt.read_text()


def test_a_file_over_the_servers_own_limit_goes_back_to_the_agent(origin):
    hook = origin.git_dir.path / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text("""#!/bin/sh
        read old new ref; git cat-file -e "$new:my data" 2>/dev/null || exit 0
        echo "warning: File hello is 0.60 MB; this is larger than GitHub's recommended maximum"
        echo "error: File my data is 2.00 MB; this exceeds GitHub's file size limit of 1.00 MB"
        echo "error: GH001: Large files detected."; exit 1
    """)
    hook.chmod(0o755)
    assert "`my data`" in bounced(develop(spec(), origin.context("touch hello 'my data'")))
    assert origin.paths("task") == ["hello", "shared"]
