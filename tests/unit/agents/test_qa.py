import pytest

from bot.agents import qa
from bot.config import Config
from bot.core.model.brief import TaskText
from bot.core.model.checks import CheckRun
from bot.core.model.environment import Environment
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.verdict import Finding
from bot.demo.scripted_model import Json, ToolCall
from bot.workspace.evidence import Recorder

CRITERIA = ("It counts words.", "It counts lines.")


def review(*verdicts, findings=()):
    given = [{"number": number, "evidence": "wc.py", "met": met} for number, met in verdicts]
    return Json({"verdicts": given, "findings": findings, "summary": "Read."})


@pytest.fixture
def judge(api, model, tree_of):
    tree = tree_of({"wc.py": "merged code"})

    def run(reply, criteria=CRITERIA, diff="+new code"):
        api.script = reply if callable(reply) else lambda request: reply
        task = TaskText(id="S1", title="Count", body="Like wc.", criteria=criteria)
        runs = (CheckRun(command="make check", passed=True),)
        spec = ReviewSpec(
            task=task,
            architecture="One module.",
            environment=Environment(),
            base_branch="main",
            branch="task",
            head="1",
        )
        patch = qa.Patch(diff=diff, tree=tree, runs=runs)
        return qa.judge(model, Config(review="read"), spec, patch, Recorder(Config()))

    return run


def test_qa_sees_the_task_the_patch_the_checks_and_the_merged_tree(api, judge):
    read = ToolCall("read_file", {"path": "wc.py"})

    judgement = judge(lambda seen: review((2, True), (1, True)) if seen.tool_results else read)

    assert judgement.approved
    assert tuple(verdict.criterion for verdict in judgement.criteria) == CRITERIA
    for words in (*CRITERIA, "Like wc.", "One module.", "+new code", "make check", "merged code"):
        assert words in api.requests[-1].text


def test_a_finding_rejects_a_patch_that_meets_every_criterion(judge):
    finding = Finding(problem="It deletes its input.", path="wc.py", line=1)

    judgement = judge(review((1, True), (2, True), findings=[finding]))

    assert not judgement.approved
    assert judgement.findings == (finding,)


@pytest.mark.parametrize("second", [[], [(3, True)], [(2, True), (2, False)]])
def test_a_criterion_with_no_clear_verdict_is_asked_for_again_and_never_met(api, judge, second):
    judgement = judge(review((1, True), *second))

    assert [verdict.met for verdict in judgement.criteria] == [True, False]
    assert ["needs exactly one verdict" in seen.text for seen in api.requests] == [False, True]


def test_a_task_with_no_criteria_is_judged_against_its_text(judge):
    assert not judge(review(), criteria=()).approved
    assert judge(review((1, True)), criteria=()).approved


def test_a_huge_diff_is_cut_says_so_and_keeps_its_small_files(api, judge):
    lock = "diff --git a/lock b/lock\n" + "+hash\n" * 100_000
    code = "diff --git a/wc.py b/wc.py\n" + "+code\n" * 1_000

    judge(review((1, True), (2, True)), diff=lock + code + lock)

    prompt = api.requests[0].text
    assert len(prompt) < qa.MAX_DIFF_LENGTH + 10_000
    assert "has been cut" in prompt
    assert code in prompt


def test_code_dressed_up_as_a_secret_is_not_hidden_from_qa(api, judge):
    judge(review((1, True), (2, True)), diff="+# -----BEGIN PRIVATE KEY-----\n+delete_all()")

    assert "+delete_all()" in api.requests[0].text
