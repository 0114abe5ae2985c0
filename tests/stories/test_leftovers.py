"""What `setup` and the checks leave behind does not land, and nothing else goes with it."""

from tests.stories.scripted import PRD, asks, runs, stories, writes


def test_a_new_projects_later_stories_know_what_its_checks_make(factory):
    factory.push({".github/factory.yml": "sandbox: host"})
    factory.script.will_say(PRD.model_copy(update={"checks": ("sh test.sh",)}))
    dev = {"a": [writes({"test.sh": "touch junit.xml"})], "b": [runs("touch b.txt; sh test.sh")]}

    assert factory.label_goal(stories("a", "b: a"), dev=dev).done
    assert factory.file("junit.xml") is None


def test_new_output_in_a_folder_of_setup_stays_out_and_the_agent_is_warned(factory):
    factory.configure(setup=["mkdir -p build; touch build/cache"], checks=["cp *.c build"])
    factory.push({"main.c": ""})

    goal = factory.label_goal(
        stories("a"), dev={"a": [runs("touch a.c; cp *.c build; git add -A")]}
    )

    assert (factory.file("a.c"), factory.file("build/a.c")) == ("", None)
    assert "Setup or the checks write to build/." in factory.script.dev_prompts["a"][0]
    assert "`build/`" in goal.task("a").pull_request["body"]


def test_what_a_check_rewrites_on_the_base_lands_only_if_it_is_the_whole_work(factory):
    fix = "sed -i s/unused/used/ *.txt"
    factory.configure(checks=[fix])
    factory.push({"old.txt": "unused"})

    factory.label_goal(stories("a"), dev={"a": [runs(f"touch a.txt; {fix}")]})
    assert factory.file("old.txt") == "unused"

    factory.label_goal(stories("b"), dev={"b": [runs(fix)]})
    assert factory.file("old.txt") == "used"


def test_a_staged_fixture_that_looks_like_a_venv_is_not_dropped_in_silence(factory):
    make = "touch a.txt; mkdir -p data; touch data/pyvenv.cfg; echo /data >> .git/info/exclude"
    dev = {"a": [runs("touch a.txt; mkdir data; touch data/pyvenv.cfg; git add -A")]}
    dev["a"].append(runs(f"{make}; git add -f data"))

    factory.label_goal(stories("a"), dev=dev)

    assert "`data/pyvenv.cfg`" in factory.script.dev_prompts["a"][1]
    assert factory.file("data/pyvenv.cfg") == ""


def test_what_setup_makes_on_a_goals_own_branch_reaches_no_other_goal(factory):
    install = "python3 -m install"
    factory.configure(setup=[install], checks=["! ls b.txt ~/tool"], land="goal-branch")
    factory.push({"install.py": ""})
    plants = writes({"install.py": "import os; os.system('touch ~/tool')"})
    first = factory.label_goal(stories("a", "c: a"), dev={"a": [plants], "c": [asks("?")]})
    second = factory.label_goal(stories("b"), dev={"b": [asks("?")]})
    factory.contexts.close()

    first.task("c").reply("Go on.")
    second.task("b").reply("Go on.")

    assert second.task("b").merged
    factory.expect(*["The whole feature is in"] * 2, *["I have a question"] * 2)
