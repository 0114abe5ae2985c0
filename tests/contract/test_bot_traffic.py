"""Every kind of request that the bot makes, and the hub's answer, against GitHub's own specs."""

from datetime import timedelta

from bot.core.model.brief import Brief
from tests.contract.spec import check, operation_for
from tests.stories.driver import Driver
from tests.stories.scripted import rejects, stories
from tests.support.hub import open_site

OPERATIONS = {
    "actions/create-workflow-dispatch",
    "actions/disable-workflow",
    "actions/enable-workflow",
    "actions/get-workflow-run",
    "actions/list-workflow-runs-for-repo",
    "git/delete-ref",
    "git/get-ref",
    "issues/add-blocked-by-dependency",
    "issues/add-labels",
    "issues/create",
    "issues/create-comment",
    "issues/list-for-repo",
    "issues/remove-label",
    "issues/update",
    "issues/update-comment",
    "pulls/create",
    "pulls/create-review",
    "pulls/merge",
    "repos/get-collaborator-permission-level",
}


def test_the_bot_speaks_as_github_specifies(tmp_path):
    with open_site(tmp_path) as site:
        factory, exchanges = Driver(site), []
        site.hub.observers.append(exchanges.append)
        factory.configure(max_bounces=1)
        factory.script.plans.append(stories("a", "b: a"))
        factory.script.qa["a"].append(rejects("Wrong."))

        number = factory.connect(site.bot().token).submit(Brief(title="A goal"), key="k")
        factory.hub.trigger(site.name, "factory-watchdog.yml")
        factory.settle(until=lambda: factory.ledger.jobs)
        factory.watchdog(after=timedelta(seconds=1))
        goal = factory.goal(number)
        goal.relabel()
        assert goal.done

    by_the_bot = [it for it in exchanges if it.login == "github-actions[bot]"]
    for exchange in by_the_bot:
        check(exchange)
    rest = (it for it in by_the_bot if it.path != "/graphql")
    assert {operation_for(it.method, it.path)["operationId"] for it in rest} >= OPERATIONS
