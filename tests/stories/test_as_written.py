"""Redacting and defusing take nothing from what agents and people must read or copy."""

from tests.stories.scripted import stories, writes

HEADER = "-----BEGIN PRIVATE KEY-----"


def one_story(**fields):
    plan = stories("a")
    return plan.model_copy(update={"stories": (plan.stories[0].model_copy(update=fields),)})


def test_a_task_that_names_a_key_header_keeps_its_text(factory):
    description = f"Accept uploads that start with `{HEADER}`. Refuse others."
    plan = one_story(description=description, acceptance_criteria=("The key is never logged",))

    assert factory.label_goal(plan).task("a").merged
    assert description in factory.script.dev_prompts["a"][0]
    assert "The key is never logged" in factory.script.dev_prompts["a"][0]


def test_a_key_header_in_a_checks_output_does_not_hide_the_failure(factory):
    show = f'echo "No {HEADER}"; echo "Got $((6*7)) bytes"; false'
    factory.push({"check.sh": f"test ! -e bad.txt || {{ {show}; }}\n"})
    factory.configure(checks=["sh check.sh"], max_bounces=2)

    factory.label_goal(stories("a"), dev={"a": [writes({"bad.txt": ""})]})

    assert "Got 42 bytes" in factory.script.dev_prompts["a"][1]
    factory.expect("sent back too many times")


def test_titles_and_code_land_as_written(factory):
    title, command = "Story a with @types/node", "```sh\nnpm i @types/node\n```"
    plan = one_story(title=title, description=f"Add @types/node for @ann.\n\n{command}")

    task = factory.label_goal(plan).task("a")

    assert task.issue["title"] == title
    assert command in task.issue["body"]
    assert "@ann" not in task.issue["body"]
    assert f"Add `@types/node` for @ann.\n\n{command}" in factory.script.dev_prompts["a"][0]
    assert factory.site.hosted.run("log", "-1", "--format=%s", "main").text.startswith(title)
