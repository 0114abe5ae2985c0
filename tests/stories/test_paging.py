"""An item after the first page of a GraphQL list counts like any other."""

from datetime import timedelta

from tests.stories.scripted import stories


def start_task(factory, **settings):
    """Return a task that has a pull request, and whose review job is stalled."""
    factory.configure(review="checks", **settings)
    factory.stall("review a")
    return factory.label_goal(stories("a")).task("a")


def finish_review(factory):
    for run in factory.site.queued():  # one tick for each event would only repeat the same reads
        factory.hub.finish_run(run.id, "cancelled")
    factory.let_go("review a")
    factory.wait(minutes=3)


def post_statuses(factory, commit, states):
    bot = factory.site.bot()  # its statuses start no workflow
    for index, state in enumerate(states):
        bot.do("POST", f"/statuses/{commit}", state=state, context=f"matrix-{index:03}")
    factory.hub.finish_run(factory.hub.runs()[-1].id, "success")


def test_task_with_150_passing_checks_merges(factory):
    task = start_task(factory)
    post_statuses(factory, factory.site.tip(task.branch), ["success"] * 150)

    finish_review(factory)

    assert task.merged


def test_failing_102nd_check_blocks_merge(factory):
    task = start_task(factory, ignore_checks=["More than 100 checks"])
    post_statuses(factory, factory.site.tip(task.branch), ["success"] * 101 + ["failure"])
    factory.stall("develop a")

    finish_review(factory)

    assert not task.merged
    factory.let_go("develop a")
    assert "matrix-101" in factory.script.dev_prompts["a"][-1]


def test_pending_102nd_check_blocks_merge(factory):
    task = start_task(factory)
    post_statuses(factory, factory.site.tip(task.branch), ["success"] * 101 + ["pending"])

    finish_review(factory)

    assert not task.merged
    assert "matrix-101" in factory.goal(1).status


def test_102nd_check_on_base_turns_base_red(factory):
    task = start_task(factory, on_red="report")
    post_statuses(factory, factory.site.tip("main"), ["success"] * 102)
    factory.let_go("review a")
    assert task.merged

    post_statuses(factory, factory.site.tip("main"), ["success"] * 101 + ["failure"])
    factory.wait(minutes=5)

    assert factory.ledger.red_base.checks == ("matrix-101",)
    factory.allow("matrix-101")


def test_go_label_counts_after_100_later_labellings(factory):
    factory.script.plans.append(stories("a"))
    goal = factory.goal(factory.site.maintainer.open_issue(labels=["factory:go"])["number"])
    bot = factory.site.bot()
    for index in range(100):
        bot.do("POST", f"{goal.path}/labels", labels=[f"area-{index}"])
        bot.do("DELETE", f"{goal.path}/labels/area-{index}")

    factory.settle()

    assert goal.done


def test_unresolved_thread_before_100_resolved_ones_blocks_merge(factory):
    factory.set_rules(pull_request={"required_review_thread_resolution": True})
    task = start_task(factory)
    comments = [{"path": "a.txt", "line": 1, "body": f"Note {index}"} for index in range(101)]
    task.review("COMMENT", "Notes", by="stranger", comments=comments, settle=False)
    thread_ids = list(factory.site.repo.state.issues[task.pull.number].pull.threads())
    for thread_id in thread_ids[1:]:
        factory.hub.resolve_thread(factory.site.name, thread_id)

    finish_review(factory)

    assert not task.merged
    assert "is BLOCKED" not in factory.goal(1).status
    factory.expect("resolve")


def test_review_of_merged_task_is_read_behind_newer_reviews_and_pull_requests(factory):
    task = factory.label_goal(stories("a")).task("a")
    for index in range(12):
        task.review("COMMENT", f"Note {index}", by="stranger", settle=False)
    task.review("COMMENT", "/factory help", settle=False)
    for index in range(6):
        task.review("COMMENT", f"Later note {index}", by="stranger", settle=False)
    for index in range(11):
        factory.clock.sleep(timedelta(seconds=1))
        pull = factory.site.maintainer.open_pull(f"topic-{index}")
        factory.site.maintainer.do("PUT", f"/pulls/{pull['number']}/merge")

    factory.settle()

    assert "/factory retry" in task.pull.comments[-1]
