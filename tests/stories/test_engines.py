"""Which dev program builds a story."""

from tests.stories.scripted import stories


def picking(engine):
    plan = stories("a", "b: a")
    a, b = plan.stories
    return plan.model_copy(update={"stories": (a, b.model_copy(update={"engine": engine}))})


def labelled(factory, label):
    goal = factory.label_goal(picking("codex"), until=lambda goal: goal.tasks)
    task = goal.task("b")
    task.act("POST", f"{task.path}/labels", labels=[label])
    return task


def test_the_plan_may_pick_a_configured_engine(factory):
    factory.configure(engine=["claude-code", "codex"])
    factory.label_goal(picking("codex"))
    factory.label_goal(picking("command"))

    assert factory.script.engines[:4] == ["claude-code", "codex", "claude-code", "claude-code"]


def test_a_label_overrides_the_plan(factory):
    factory.configure(engine=["codex", "claude-code"])
    labelled(factory, "factory:engine:Claude-Code")

    assert factory.script.engines == ["codex", "claude-code"]


def test_a_label_for_an_engine_that_is_not_configured_is_reported(factory):
    task = labelled(factory, "factory:engine:codex")

    assert "not configured" in task.comments[-1]
    assert factory.script.engines == ["claude-code"]
