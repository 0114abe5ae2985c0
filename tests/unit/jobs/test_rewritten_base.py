import pytest

from bot.core.model.environment import Environment
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.jobs.sync import SyncSpec
from bot.errors import NotSetUp
from bot.jobs.develop import develop
from bot.jobs.review import review
from bot.jobs.sync import sync
from tests.support.origin import TASK, Origin
from tests.unit.jobs.test_develop import spec


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.clean = origin.commit("main", {"old": ""})
    origin.leak = origin.commit("main", {"leak": "secret\n"})
    return origin


def purge(origin, **files):
    return origin.commit("main", files or {"later": ""}, start=origin.clean)


def merge_into_task(origin, other, message):
    tree = origin.git("merge-tree", "--write-tree", "task", other)
    merge = origin.git("commit-tree", tree, "-p", "task", "-p", other, "-m", message)
    origin.git("update-ref", "refs/heads/task", merge)


def reviewed(origin, started_from=None):
    job = ReviewSpec(
        task=TASK,
        architecture="",
        environment=Environment(),
        base_branch="main",
        branch="task",
        head=origin.tip("task"),
        started_from=started_from,
    )
    return review(job, origin.context())


def assert_replayed(origin, result):
    assert result.paths == ("hello",)
    assert result.merge_check.head == origin.tip("task")
    assert origin.git("rev-parse", "task^@") == origin.tip("main")
    assert result.started_from == result.merge_check.base_commit == origin.tip("main")


def test_a_commits_footer_names_its_base_when_the_ledger_does_not(origin):
    develop(spec(), origin.context("touch hello"))
    patch = reviewed(origin).patch
    purge(origin)
    result = reviewed(origin, started_from=origin.clean)
    assert_replayed(origin, result)
    assert result.patch == patch


def test_a_branch_of_release_1_starts_below_its_first_commit(origin):
    origin.commit("task", {"hello": ""}, start=origin.leak)
    old = origin.git("commit-tree", "task^{tree}", "-p", origin.leak, "-m", "Add a greeting")
    origin.git("update-ref", "refs/heads/task", old)
    purge(origin)
    assert_replayed(origin, reviewed(origin))


@pytest.mark.parametrize(
    "message", ["Merge branch 'main' into task", "Merge remote-tracking branch 'origin/main'"]
)
def test_a_base_that_a_person_merged_in_is_lost_too(origin, message):
    origin.commit("task", {"hello": ""}, start=origin.clean)
    merge_into_task(origin, origin.leak, message)
    purge(origin)
    assert_replayed(origin, reviewed(origin, origin.clean))


def test_merging_in_the_new_base_does_not_keep_the_old_one(origin):
    origin.commit("task", {"hello": ""}, start=origin.leak)
    merge_into_task(origin, purge(origin), "Merge branch 'main' into task")
    origin.commit("main", {"later": "changed"})
    assert_replayed(origin, reviewed(origin, origin.leak))


def test_a_side_branch_that_a_person_merged_in_stays(origin):
    origin.commit("task", {"hello": ""}, start=origin.leak)
    side = origin.commit("side", {"theirs": ""}, start=origin.leak)
    merge_into_task(origin, side, "Merge branch 'main' of example.com:ada/fork into task")
    tip = origin.tip("task")
    assert reviewed(origin, origin.leak).paths == ("hello", "theirs")
    assert origin.tip("task") == tip


def test_an_unrelated_history_needs_a_known_start(origin):
    origin.commit("task", {"hello": ""}, start=origin.leak)
    origin.git("update-ref", "refs/heads/main", origin.commit("fresh", {"old": "", "new": ""}))
    with pytest.raises(NotSetUp, match="no history in common"):
        reviewed(origin)
    assert_replayed(origin, reviewed(origin, origin.leak))


def test_the_agent_resolves_a_conflict_of_the_replay(origin):
    origin.commit("task", {"old": "mine\n"}, start=origin.leak)
    base = purge(origin, old="theirs\n")
    assert reviewed(origin, origin.leak).merge_check.conflicts == ("old",)

    job = spec().model_copy(update={"started_from": origin.leak})
    result = develop(job, origin.context("grep -v '^[<=>]' old > both; mv both old"))

    assert (origin.paths("task"), origin.read("task", "old")) == (["old"], "mine\ntheirs\n")
    assert origin.git("rev-parse", "task^@") == result.started_from == base


def synced(origin, last_synced, *checks):
    environment = Environment(checks=checks)
    job = SyncSpec(
        base_branch="main", branch="goal", environment=environment, last_synced=last_synced
    )
    return sync(job, origin.context())


def test_a_goals_branch_is_replayed_even_if_its_last_sync_merged_nothing(origin):
    origin.commit("goal", {"feature": ""}, start=origin.leak)
    red = origin.commit("main", {"red": ""})
    purge(origin)
    assert synced(origin, red, "cat feature").replayed == origin.tip("goal")
    assert origin.paths("goal") == ["feature", "later", "old"]
    assert origin.git("rev-parse", "goal^@") == origin.tip("main")


@pytest.mark.parametrize(
    ("files", "why"), [({"leak": "more\n"}, "conflicts in leak"), ({"feature": ""}, "fails")]
)
def test_a_goal_that_does_not_fit_the_new_history_goes_to_a_person(origin, files, why):
    tip = origin.commit("goal", files, start=origin.leak)
    purge(origin)
    with pytest.raises(NotSetUp, match=why):
        synced(origin, origin.leak, "test ! -e feature || test -e leak")
    assert origin.tip("goal") == tip
