"""Setup and the checks are proven on the untouched base before anything is built on it."""

import json

import pytest

from bot.agents.consult import PmAnswer
from bot.agents.environment import MAX_TRIES, MendedEnvironment
from bot.agents.planning_replies import Breakdown
from bot.errors import BadInput
from bot.plans.model import Prd
from tests.stories.scripted import PRD, asks, stories, writes

CONFIG = ".github/factory.yml"
RED = "echo the cause is XYZZY; exit 1"
OWN_PLAN = json.dumps({"title": "Mine", "stories": [{"id": "a", "title": "Story a"}]})


def environment(setup=(), checks=("sh test.sh",), **more):
    values = {"image": None, "packages": (), "grounds": "It lacked a step."} | more
    return MendedEnvironment(setup=setup, checks=checks, **values)


def propose(factory, config="sandbox: host", test="true", **proposals):
    factory.push({CONFIG: config, "test.sh": test})
    factory.script.will_say(PRD.model_copy(update={"checks": ("sh test.sh",)} | proposals))


def label_own_plan(factory):
    factory.push({"prd.json": OWN_PLAN})
    issue = factory.site.maintainer.open_issue(body="Plan file: prd.json", labels=["factory:go"])
    factory.settle()
    return factory.goal(issue["number"])


@pytest.fixture
def held(factory):
    """A planned goal whose configured check is red on the base."""
    factory.push(
        {
            CONFIG: "sandbox: host\nsetup: []\nchecks:\n  - 'true'\n  - sh test.sh\n\n# End\n",
            "test.sh": RED,
        }
    )
    return factory.label_goal(stories("a"))


def test_a_red_base_is_told_with_its_log_and_no_agent_is_paid(factory, held):
    at_once, notice = held.comments[1:]

    assert "XYZZY" in at_once
    assert notice.startswith("@maintainer No task is started, because `sh test.sh` fails")
    assert "XYZZY" in notice
    assert f"`{CONFIG}` sets: edit `checks` on lines 3 to 5" in notice
    assert "XYZZY" in factory.script.asked_for(Prd)[0].prompt
    assert not factory.script.dev_prompts
    assert not held.tasks
    assert not factory.watchdog_on


def test_the_goal_goes_on_with_its_plan_once_the_base_is_mended(factory, held):
    factory.push({"test.sh": "true"})
    factory.wake()

    assert held.done
    assert len(factory.script.asked_for(Prd)) == 1
    factory.expect("The base branch fails before", "No task is started")


def test_a_push_that_mends_nothing_calls_nobody_again(factory, held):
    before = held.comments[1:]

    factory.push({"other.txt": ""})
    factory.wake()

    assert held.comments[1:] == before
    assert "factory:needs-human" in held.labels
    factory.expect("The base branch fails before", "No task is started")


def test_retry_proves_the_same_base_again_and_says_what_came_of_it(factory, tmp_path):
    factory.configure(checks=[f"test -e {tmp_path}/mirror-is-up"])
    factory.push({"code.py": ""})
    goal = factory.label_goal(stories("a"))

    goal.reply("/factory retry")
    assert "No task is started" in goal.comments[-1]

    (tmp_path / "mirror-is-up").touch()
    goal.reply("/factory retry")
    assert goal.done
    factory.expect("No task is started", *["on the base again"] * 2)


def test_a_reply_can_make_mending_the_base_part_of_the_goal(factory, held):
    factory.script.will_say(PRD.model_copy(update={"mends_checks": True}))
    factory.script.plans.append(stories("fix"))
    factory.script.dev["fix"] = [writes({"fix.txt": ""}), writes({"test.sh": "true"})]

    held.reply("On it.")
    assert len(factory.script.asked_for(Prd)) == 1
    held.reply("/factory replan Please fix that test too.")

    assert "Please fix that test too." in factory.script.asked_for(Prd)[1].prompt
    assert "first story makes all of them pass" in factory.script.asked_for(Breakdown)[1].prompt
    assert "Fix the cause." in factory.script.dev_prompts["fix"][1]
    assert held.done
    factory.expect(
        "The base branch fails before",
        "No task is started",
        "I am planning again",
    )


def test_a_plan_of_ones_own_is_told_and_carries_on(factory):
    factory.configure(checks=[RED])

    goal = label_own_plan(factory)

    assert any("XYZZY" in it and "before I have changed" in it for it in goal.comments)
    assert "It fails on `main` already" in factory.script.dev_prompts["a"][0]
    assert "XYZZY" in goal.task("a").comments[-1]
    assert "edit `checks` on lines 1 to 2" in goal.task("a").comments[-1]


def test_no_task_tests_the_proven_base_again(factory, tmp_path):
    log = tmp_path / "log"
    factory.configure(checks=[f"ls [ab].txt || echo base >> {log}; false"])
    factory.push({"code.py": ""})
    goal = factory.label_goal(stories("a", "b"))

    goal.reply("/factory approve")

    assert all(task.needs_human for task in goal.tasks.values())
    assert log.read_text() == "base\n" * 2  # the proof, and its second run
    factory.expect(
        "No task is started",
        "Building on the failing base is approved",
        *["differently with this task"] * 2,
    )


def test_a_second_goal_takes_the_green_proof_of_the_first(factory, tmp_path):
    factory.configure(checks=[f"echo ran >> {tmp_path}/log"], approve_plan=True)
    factory.push({"code.py": ""})

    factory.label_goal(stories("a"))
    factory.label_goal(stories("b"))

    assert (tmp_path / "log").read_text() == "ran\n"
    factory.expect(*["## Plan"] * 2, *["The plan waits for approval"] * 2)


def test_blame_is_for_each_check(factory):
    factory.configure(checks=[RED, "! ls bad.txt"])
    factory.script.dev["a"] = [writes({"bad.txt": ""}), asks("And now?")]

    task = label_own_plan(factory).task("a")

    own, shared = factory.script.dev_prompts["a"][1].split("# Checks that fail without your work")
    assert "! ls bad.txt" in own
    assert RED not in own
    assert f"`{RED}`\nIt fails there in just the same way." in shared
    assert f"- `{RED}` **failed**. The base branch fails in the same way" in task.reviews[0]
    assert "- `! ls bad.txt` **failed**\n" in task.reviews[0]
    assert f"`{CONFIG}` sets: edit `checks`" in task.comments[-1]
    factory.expect("The base branch fails before")


def test_a_changed_config_is_proven_before_the_next_task_starts(factory):
    factory.push({"code.py": ""})
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which?")]})

    factory.configure(setup=[RED])
    goal.task("a").reply("That one.")

    assert any("XYZZY" in it and "`setup` on lines" in it for it in goal.comments)
    factory.expect("I have a question", "red already")


def test_the_pm_is_told_its_sandbox_and_shown_how_the_repository_tests_itself(factory):
    files = ("tox.ini", "noxfile.py", ".github/CONTRIBUTING.md", ".github/workflows/ci.yml")
    factory.push({name: f"# The text of {name}" for name in files})
    factory.push({"benchmark/requirements.txt": "Irrelevant"})
    propose(factory)

    assert factory.label_goal(stories("a")).done

    prompt = factory.script.asked_for(Prd)[0].prompt
    assert all(f"The text of {name}" in prompt for name in files)
    assert "The sandbox is `host`" in prompt
    assert "Irrelevant" not in prompt
    assert not factory.script.asked_for(
        MendedEnvironment
    )  # a proposal that passes costs nothing more


def test_the_pm_tries_commands_in_a_room_and_mends_its_proposal(factory):
    propose(factory, test="cat tool", setup=(RED,))
    seen = []

    def mends(query):
        (tool,) = (it for it in query.tools if it.name == "try_environment")
        for setup in ("true", "echo installed > tool"):
            mended = environment(setup=(setup,))
            seen.append(tool.call(mended.model_dump_json(exclude={"grounds"})))
        return mended

    factory.script.replies[MendedEnvironment].append(mends)

    goal = factory.label_goal(stories("a"))

    assert "XYZZY" in factory.script.asked_for(MendedEnvironment)[0].prompt
    assert "No such file" in seen[0]
    assert "installed\n[exit 0]" in seen[1]
    assert "`echo installed > tool`" in goal.comments[1]
    assert RED not in "".join(goal.comments)
    assert goal.done
    assert len(factory.script.dev_prompts["a"]) == 1


def test_tries_have_a_cap_and_then_a_person_is_asked(factory):
    propose(factory, setup=(RED,))

    def never_mends(query):
        for _ in range(MAX_TRIES):
            query.tools[-1].run(environment(setup=(RED,)))
        with pytest.raises(BadInput, match="no try left"):
            query.tools[-1].run(environment())
        return environment(setup=(RED,))

    factory.script.replies[MendedEnvironment].append(never_mends)

    goal = factory.label_goal(stories("a"))

    assert "XYZZY" in goal.comments[-1]
    assert CONFIG not in goal.comments[-1]
    assert not factory.script.dev_prompts


def test_a_mend_that_was_not_tried_is_tried_and_goes_back(factory):
    propose(factory, setup=(RED,))
    factory.script.will_say(environment(setup=("echo still wrong; false",)), environment())

    assert factory.label_goal(stories("a")).done
    assert "still wrong\n[exit 1]" in factory.script.asked_for(MendedEnvironment)[1].prompt


def test_the_pm_cannot_change_what_the_config_sets(factory):
    propose(factory, config="sandbox: host\nchecks: sh test.sh", test=RED, setup=("true",))
    factory.script.will_say(environment(setup=("true",), checks=("true",)))

    goal = factory.label_goal(stories("a"))

    assert "edit `checks` on line 2" in goal.comments[-1]


def test_a_persons_answer_changes_a_proposed_environment(factory):
    """In a new project, which has no base to prove."""
    factory.push({CONFIG: "sandbox: host"})
    factory.script.will_say(PRD.model_copy(update={"setup": (RED,), "checks": ("false",)}))
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Setup is wrong.")]})
    factory.script.will_say(environment(setup=("touch .venv",), checks=("test -e .venv",)))

    goal.task("a").reply("Use a venv.")

    assert "Use a venv." in factory.script.asked_for(MendedEnvironment)[0].prompt
    assert any(
        "changed this goal's environment" in it and "touch .venv" in it for it in goal.comments
    )
    assert "Setup failed" not in factory.script.dev_prompts["a"][1]
    assert goal.done
    factory.expect("I have a question")


def test_an_agents_answer_can_change_setup_but_not_the_checks(factory):
    propose(factory)
    factory.script.will_say(PmAnswer(grounds="", answer="Install the tool.", ask_a_person=None))
    factory.script.will_say(environment(setup=("touch tool",), checks=("true",)))

    goal = factory.label_goal(stories("a"), dev={"a": [asks("I lack the tool.")]})

    assert "checks:\n- sh test.sh\nsetup:\n- touch tool" in goal.comments[-1]
    factory.expect("changed this goal's environment", "The PM agent decided this")


def test_what_a_person_approved_no_agents_answer_changes(factory):
    propose(factory, config="sandbox: host\napprove_plan: true")
    factory.script.will_say(PmAnswer(grounds="", answer="Install the tool.", ask_a_person=None))
    goal = factory.label_goal(stories("a"), dev={"a": [asks("I lack the tool.")]})

    goal.reply("/factory approve")

    assert "Only a person's reply can change it." in factory.script.asked_for(PmAnswer)[0].prompt
    assert not factory.script.asked_for(MendedEnvironment)
    assert goal.done
    factory.expect("The PM agent decided this")
    factory.expect("## Plan", "The plan waits for approval", "The plan is approved")


def test_the_pm_is_told_which_lines_only_a_person_can_change(factory):
    factory.label_goal(stories("a"), dev={"a": [asks("May I drop the check?")]})

    assert f"in {CONFIG}, lines 1 to 2" in factory.script.asked_for(PmAnswer)[0].prompt
    factory.expect("I have a question")


def test_a_check_that_rewrites_a_file_of_the_patch_has_not_passed(factory):
    factory.configure(checks=["sed -i s/unused/used/ *.txt"])
    factory.push({"old.txt": "unused"})
    dev = {"a": [writes({"a.txt": "unused"}), writes({"a.txt": "used"})]}

    goal = factory.label_goal(stories("a"), dev=dev)

    assert "This check rewrote a.txt," in factory.script.dev_prompts["a"][1]
    assert (factory.file("a.txt"), factory.file("old.txt")) == ("used", "unused")
    assert goal.done


def test_a_base_that_turned_red_while_the_plan_awaited_approval_holds_the_goal(factory):
    factory.configure(checks=["sh test.sh"], approve_plan=True)
    factory.push({"test.sh": "true"})
    goal = factory.label_goal(stories("a"))

    factory.push({"test.sh": RED})
    goal.reply("/factory approve")

    assert "XYZZY" in goal.comments[-1]
    assert not factory.script.dev_prompts
    factory.expect("## Plan", "The plan waits for approval", "The plan is approved")


def test_no_further_task_starts_once_the_base_is_known_to_fail(factory):
    factory.configure(max_parallel=1)
    factory.push({"code.py": ""})
    goal = factory.label_goal(stories("a", "b"), until=lambda _: factory.script.dev_prompts)

    factory.configure(max_parallel=1, setup=[RED])
    factory.settle()
    assert list(factory.script.dev_prompts) == ["a"]

    factory.configure(max_parallel=1)
    goal.reply("/factory retry")
    assert goal.done
    factory.expect("No task is started", "No attempt has stopped here", "red already")


def test_the_environment_of_a_new_plan_is_mended_too(factory):
    propose(factory)
    goal = factory.label_goal(stories("a"), dev={"a": [asks("Which?")]})
    factory.script.will_say(PRD.model_copy(update={"checks": ("sh test.sh",), "setup": (RED,)}))
    factory.script.will_say(environment(setup=("touch mended",)))
    factory.script.plans.append(stories("c"))

    goal.reply("/factory replan use uv")

    assert goal.task("c").merged
    assert "Setup failed" not in factory.script.dev_prompts["c"][0]
    factory.expect(
        "I am planning again", "## PRD", "changed this goal's environment", "I have a question"
    )


def test_a_reply_to_a_proposal_that_fails_has_the_pm_propose_again(factory):
    propose(factory, setup=(RED,))
    goal = factory.label_goal([stories("a"), stories("a")])
    factory.script.will_say(PRD.model_copy(update={"checks": ("sh test.sh",)}))

    goal.reply("It needs no setup.")

    assert "It needs no setup." in factory.script.asked_for(Prd)[1].prompt
    assert goal.done
    factory.expect("No task is started", "I am planning again")


def test_every_story_waits_for_the_one_that_mends_the_checks(factory):
    factory.configure(checks=[RED])
    factory.push({"code.py": ""})
    factory.script.will_say(PRD.model_copy(update={"mends_checks": True}))

    goal = factory.label_goal(stories("fix", "b"), dev={"fix": [asks("Which?")]})

    assert goal.task("b").blockers == {goal.task("fix").number}
    factory.expect("The base branch fails before", "I have a question")


def test_checks_that_only_lack_the_proposed_setup_raise_no_alarm(factory):
    propose(factory, config="sandbox: host\nchecks: cat tool", setup=("touch tool",))

    goal = factory.label_goal(stories("a"))

    assert goal.done
    assert "fails" not in "".join(goal.comments)


def test_retry_on_the_goal_frees_the_tasks_that_wait_for_a_red_base(factory, tmp_path):
    factory.configure(checks=[f"test -e {tmp_path}/mirror-is-up"])
    goal = label_own_plan(factory)

    (tmp_path / "mirror-is-up").touch()
    goal.reply("/factory retry")

    assert goal.done
    factory.expect("The base branch fails before", "on the base again", "red already")


def test_code_in_a_folder_named_like_a_guide_is_no_new_project(factory):
    factory.configure(checks=[RED])
    factory.push({"agents/main.py": ""})

    assert "XYZZY" in factory.label_goal(stories("a")).comments[-1]


def test_a_lock_file_that_setup_has_to_rewrite_has_not_passed(factory):
    factory.configure(setup=["cp manifest app.lock"], checks=["cmp manifest app.lock"])
    factory.push({"manifest": "1", "app.lock": "1"})
    dev = {"a": [writes({"manifest": "2", "app.lock": "garbage"}), writes({"app.lock": "2"})]}

    factory.label_goal(stories("a"), dev=dev)

    assert "Setup rewrote app.lock" in factory.script.dev_prompts["a"][1]
    assert factory.file("app.lock") == "2"
