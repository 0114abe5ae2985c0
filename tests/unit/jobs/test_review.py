import pytest

from bot.agents import qa
from bot.core.model.environment import Environment
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.verdict import Judgement
from bot.errors import FactoryError
from bot.jobs.review import review
from tests.support.origin import TASK, Origin

APPROVAL = Judgement(summary="Good.", criteria=())


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("task", {"hello": "hello\n"}, start=origin.commit("main", {"old": ""}))
    origin.commit("main", {"landed": "since\n"})
    return origin


@pytest.fixture(autouse=True)
def judged(monkeypatch):
    """The diffs that a scripted QA agent was shown."""
    diffs = []

    def judge(model, config, spec, patch, recorder):
        diffs.append(patch.diff)
        return APPROVAL

    monkeypatch.setattr(qa, "judge", judge)
    return diffs


def reviewed(origin, by="model", head=None, approved_patch=None, **commands):
    spec = ReviewSpec(
        task=TASK,
        architecture="",
        environment=Environment(**commands),
        base_branch="main",
        branch="task",
        head=head or origin.tip("task"),
        approved_patch=approved_patch,
    )
    return review(spec, origin.context(review=by))


def test_checks_see_the_merge_with_todays_base_and_qa_sees_only_the_patch(origin, judged):
    result = reviewed(origin, setup=("touch made",), checks=("cat hello landed made",))
    assert result.merge_check.passed
    assert result.merge_check.tree == origin.git("merge-tree", "--write-tree", "main", "task")
    assert result.merge_check.base_tree == origin.git("rev-parse", "main^{tree}")
    assert result.judgement == APPROVAL
    assert "+hello" in judged[0]
    assert "landed" not in judged[0]


def test_every_check_runs_and_a_red_one_needs_no_model(origin):
    result = reviewed(origin, checks=("echo broken; exit 2", "echo fine"))
    runs = [(run.passed, run.log) for run in result.merge_check.runs]
    assert runs == [(False, "broken\n[exit 2]"), (True, "")]
    assert result.judgement is None


def test_a_failed_setup_fails_the_trial(origin):
    merge_check = reviewed(origin, setup=("false", "true"), checks=("true",)).merge_check
    assert [(run.command, run.passed) for run in merge_check.runs] == [("false", False)]


def test_a_conflict_names_its_files_and_has_no_tree(origin):
    origin.commit("main", {"hello": "hi\n"})
    result = reviewed(origin, checks=("true",))
    assert (result.merge_check.tree, result.merge_check.conflicts, result.patch) == (
        None,
        ("hello",),
        None,
    )


def test_an_approved_patch_is_tested_again_but_judged_only_if_it_changed(origin):
    first = reviewed(origin)
    origin.commit("main", {"later": ""})
    again = reviewed(origin, approved_patch=first.patch, checks=("cat later",))
    assert again.merge_check.passed
    assert again.judgement is None
    origin.commit("task", {"hello": " hello\n"})
    assert reviewed(origin, approved_patch=first.patch).judgement == APPROVAL


def test_review_by_checks_asks_no_model(origin):
    assert reviewed(origin, by="checks", checks=("true",)).judgement is None


def test_the_named_head_is_reviewed_even_if_the_branch_has_moved(origin):
    head = origin.tip("task")
    origin.commit("task", {"later": ""}, start=origin.tip("main"))
    assert reviewed(origin, head=head, checks=("cat hello", "test ! -e later")).merge_check.passed


def test_a_head_that_is_gone_is_an_error(origin):
    with pytest.raises(FactoryError, match="no longer there"):
        reviewed(origin, head="1" * 40)
