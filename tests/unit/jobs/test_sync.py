from bot.core.model.environment import Environment
from bot.core.model.jobs.sync import SyncSpec
from bot.jobs.sync import sync
from tests.support.origin import Origin


def test_the_tree_that_is_pushed_is_the_one_that_was_tested(tmp_path):
    origin = Origin(tmp_path)
    start = origin.commit("main", {".gitattributes": "list merge=union\n", "list": "apple\n"})
    origin.commit("goal", {"list": "apple\nquince\n"}, start=start)
    origin.commit("main", {"list": "apple\npear\n"})
    environment = Environment(checks=("sort -c list",))

    result = sync(
        SyncSpec(base_branch="main", branch="goal", environment=environment), origin.context()
    )

    assert result.checks.tree == origin.git("rev-parse", "goal^{tree}")
    assert origin.read("goal", "list") == "apple\npear\nquince\n"
