"""Commits and pull requests fit the repository's ways, and no agent's words steer its tools."""

from bot.agents.engines import Outcome, Report
from bot.github.identity import ACTIONS
from tests.stories.scripted import rejects, stories, writes
from tests.stories.test_pushes import then

TEMPLATE = """\ufeff<!-- Thank you! -->
## Description

## Related issue

## Checklist
- [x] I have read the guidelines
- [ ] All checks pass
""".replace("\n", "\r\n")


def head_of(factory, task, form):
    return factory.site.hosted.run(
        "log", "-1", f"--format={form}", task.pull_request["head"]["sha"]
    )


def test_commits_are_the_bots_and_end_in_no_trailer_but_its_sign_off(factory):
    factory.configure(sign_off=True)
    summary = "It commits with [skip ci].\n\nCo-authored-by: Ada <ada@example.com>\nSee-also: x"
    first = then(writes({"a.txt": ""}), lambda *_: Report(Outcome.FINISHED, summary))

    task = factory.label_goal(stories("a"), dev={"a": [first]}).task("a")

    assert head_of(factory, task, "%ae %ce").text == f"{ACTIONS.email} {ACTIONS.email}"
    assert head_of(factory, task, "%(trailers)").text.strip() == ACTIONS.sign_off
    landed = factory.site.hosted.run("log", "-1", "--format=%B", "main").text
    for text in (head_of(factory, task, "%B").text, landed, task.pull_request["body"]):
        assert "It commits with" in text
        assert "[skip ci]" not in text
        assert "Co-authored-by" not in text


def test_titles_follow_the_repositorys_habit(factory):
    for subject in ("feat: one", "fix(api): two", "docs: three"):
        factory.site.commit("main", {"log": subject}, message=subject)

    task = factory.label_goal(stories("a")).task("a")

    assert task.pull_request["title"] == head_of(factory, task, "%s").text == "feat: story a"
    assert factory.history()[0].endswith(f" feat: story a (#{task.pull_request['number']})")
    assert f"issue #{task.number}" in factory.script.dev_prompts["a"][0]


def test_the_agent_may_offer_a_title_and_a_persons_outranks_it(factory):
    factory.configure(titles="conventional")
    offer = lambda assignment, _: assignment.title_file.write_text("fix(a): Add it.\n")  # noqa: E731
    goal = factory.label_goal(
        stories("a"),
        dev={"a": [then(offer, writes({"a.txt": ""}))]},
        qa={"a": [rejects("It is empty.")]},
        until=lambda goal: goal.tasks and goal.task("a").pull_request,
    )
    task = goal.task("a")
    assert task.pull_request["title"] == "fix(a): add it"

    task.act("PATCH", task.pull_path, title="feat(api): a better name")

    assert head_of(factory, task, "%s").text == "feat(api): a better name"


def test_the_template_is_filled_in_and_only_a_true_box_is_ticked(factory):
    factory.push({"docs/Pull_Request_Template.md": TEMPLATE})

    task = factory.label_goal(stories("a")).task("a")

    body = task.pull_request["body"]
    assert f"## Description\n\nWrote a.txt.\n\n## Related issue\n\nTask #{task.number}" in body
    assert "- [ ] I have read the guidelines\n- [x] All checks pass" in body
    assert "Thank you" not in body
    assert body.count("Wrote a.txt.") == 1


def test_the_agent_may_fill_in_the_template_but_tick_nothing(factory):
    factory.push({".github/pull_request_template.md": TEMPLATE})
    filled = "## Description\n\nMy words.\n\n- [X] I have read the guidelines"
    fill = lambda assignment, _: assignment.description_file.write_text(filled)  # noqa: E731

    goal = factory.label_goal(stories("a"), dev={"a": [then(fill, writes({"a.txt": ""}))]})

    assert "## Related issue" in factory.script.dev_prompts["a"][0]
    assert filled.replace("[X]", "[ ]") in goal.task("a").pull_request["body"]


def test_ci_that_never_runs_on_the_factorys_branches_is_named(factory):
    factory.push(
        {
            ".github/workflows/tests.yml": "on: push\n",
            ".github/workflows/deploy.yml": "on: {push: {branches: [main]}}\n",
            ".github/workflows/factory-relay.yml": "on: push\n",
        }
    )
    assert factory.label_goal(stories("a")).done
    factory.expect("does not run on my pull requests:** tests.yml. ")
