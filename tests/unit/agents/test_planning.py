import json
from types import SimpleNamespace

import anthropic
import pytest

from bot.agents.planning_replies import Planning
from bot.agents.survey import survey
from bot.config import Config, Models
from bot.core.model.brief import Brief, Document
from bot.core.model.jobs.plan import PlanSpec
from bot.core.model.results import Cause
from bot.demo.scripted_model import HttpError, Json, Text, ToolCall
from bot.jobs.plan import make_plan, plan
from bot.plans.model import Prd
from bot.workspace.tree import Tree

BRIEF = Brief(title="Count words", text="Like wc.")
PRD = Prd(
    title="A word counter",
    problem="Counting by hand is slow.",
    scope=("A command",),
    non_goals=(),
    assumptions=(),
    requirements=("It prints the count.",),
    architecture="One module.",
    setup=("pip install .",),
    checks=("pytest",),
)


def story(id_, *depends_on, criteria=("It counts.",)):
    texts = {"id": id_, "title": f"Build {id_}", "description": "", "subtasks": ["Write it"]}
    return texts | {"acceptance_criteria": criteria, "depends_on": depends_on, "priority": 1}


def stories(*drafts):
    return Json({"stories": drafts})


def planner(first, corrected=None):
    def script(request):
        if request.schema_title == "Prd":
            return Json(PRD)
        return corrected if "What was wrong" in request.text else first

    return script


def plan_for(brief, *rest):
    return make_plan(PlanSpec(brief=brief, base_branch="main"), *rest)


def test_the_job_plans_from_the_goal_its_context_and_the_base_branch(api, model, tree_of):
    tree = tree_of({"AGENTS.md": "Use tabs.", "go.mod": "module wc", ".env": "PASSWORD=hidden"})
    config = Config(models=Models(task="claude-sonnet-5-6"), effort={"task": "low"})
    brief = BRIEF.model_copy(update={"context": (Document(name="spec", text="Split on blanks."),)})
    api.script = planner(stories(story("a"), story("b", "a")))

    context = SimpleNamespace(config=config, tree_of={"trunk": tree}.get, model=model, images=tuple)
    planned = plan(PlanSpec(brief=brief, base_branch="trunk"), context)

    assert planned.prd == PRD
    assert [(s.id, s.depends_on) for s in planned.plan.stories] == [("a", ()), ("b", ("a",))]
    pm, task = api.requests
    assert (pm.model, task.model) == ("claude-opus-5-6", "claude-sonnet-5-6")
    assert (pm.effort, task.effort) == ("medium", "low")
    for words in ("Like wc.", "Split on blanks.", "Use tabs.", "module wc"):
        assert words in pm.text
    assert "PASSWORD" not in pm.text
    assert pm.tools == ("list_files", "search_files", "read_file")
    assert "It prints the count." in task.text


def test_a_new_project_is_planned_without_tools(api, model):
    api.script = planner(stories(story("a")))

    assert plan_for(BRIEF, Config(), model, None).plan.title == PRD.title
    assert "There is no code yet" in api.requests[0].text
    assert api.requests[0].tools == ()


def test_commands_are_proposed_only_where_the_config_has_none(api, model):
    api.script = planner(stories(story("a")))

    prd = plan_for(BRIEF, Config(checks="make test"), model, None).prd

    assert (prd.setup, prd.checks) == (("pip install .",), ())
    assert "Checks: make test" in api.requests[1].text


@pytest.mark.parametrize(
    ("invalid", "words"),
    [
        (stories(story("a", "b"), story("b", "a")), "form a cycle"),
        (stories(story("a", "z")), "'z', which is not in the plan"),
        (stories(story("a", criteria=[" "])), "'a' has no acceptance criteria"),
        (stories(story("a"), story("b"), story("c")), "the limit is 2"),
        (stories(story("a") | {"passes": True}), "passes: Unknown key"),
        (Text('{"stories": [', "max_tokens"), "cut off"),
    ],
)
def test_an_invalid_plan_goes_back_once_and_then_fails(api, model, invalid, words):
    api.script = planner(invalid, corrected=invalid)

    failed = plan_for(BRIEF.model_copy(update={"max_stories": 2}), Config(), model, None)

    assert failed.cause == Cause.INVALID_PLAN
    assert words in failed.detail
    assert [words in request.text for request in api.requests] == [False, False, True]


def test_a_corrected_plan_is_used(api, model):
    api.script = planner(stories(story("first", "first")), corrected=stories(story("second")))

    assert plan_for(BRIEF, Config(), model, None).plan.stories[0].id == "second"
    assert "Build first" in api.requests[-1].text


def test_the_task_agent_gets_what_the_pm_read_after_the_same_beginning(api, model, tree_of):
    tree = tree_of({"README.md": "A counter.", "src/deep/rules.txt": "Split on blanks."})
    usual = planner(stories(story("a")))
    read = ToolCall("read_file", {"path": "src/deep/rules.txt"})
    api.script = lambda request: read if len(api.requests) == 1 else usual(request)

    plan_for(BRIEF, Config(), model, tree)

    pm, _, task = api.requests
    assert "Split on blanks." not in pm.text
    assert "Split on blanks." in task.text
    shared = pm.text.partition("# Your job")[0]
    assert (pm.tools, task.text[: len(shared)]) == (task.tools, shared)
    assert all(words in shared for words in (pm.system, "A counter.", "Like wc."))


LONG_GUIDE = {"AGENTS.md": "Use tabs.\n" * 1_000}
ONE_STORY = {"stories": [story("a")]}


def by_role(pm, task):
    return lambda request: Json(task if "You are the Task agent.\n" in request.text else pm)


@pytest.fixture
def bodies(api, monkeypatch):
    """The requests as they were sent."""
    sent = []
    for path, answer in api.apis.items():

        async def record(key, play, http, context_tokens, answer=answer):
            sent.append(await http.json())
            return await answer(key, play, http, context_tokens)

        monkeypatch.setitem(api.apis, path, record)
    return sent


@pytest.mark.parametrize(
    ("name", "turns"), [("claude-opus-5-6", "messages"), ("gpt-6.1-sol", "input")]
)
def test_both_agents_send_the_same_request_up_to_the_end_of_the_survey(
    api, model, tree_of, bodies, name, turns
):
    api.script = by_role({"reply": PRD}, {"reply": ONE_STORY})

    planned = plan_for(BRIEF, Config(models=Models(pm=name, task=name)), model, tree_of(LONG_GUIDE))

    assert (planned.prd, planned.plan.stories[0].id) == (PRD, "a")
    pm, task = (body.pop(turns) for body in bodies)
    assert bodies[0] == bodies[1]  # model, effort, instructions, tools and schema
    if turns == "messages":
        pm, task = pm[0]["content"], task[0]["content"]
        assert pm[0]["cache_control"] == {"type": "ephemeral"}
    assert pm[0] == task[0]
    assert all(words in json.dumps(pm[0]) for words in ("Use tabs.", "Like wc."))


def test_agents_that_cannot_share_a_cache_keep_their_own_schemas(api, model, tree_of):
    api.script = planner(Json(ONE_STORY))

    plan_for(BRIEF, Config(effort={"task": "low"}), model, tree_of(LONG_GUIDE))

    assert [it.schema_title for it in api.requests] == ["Prd", "Breakdown"]


def test_a_reply_of_the_other_agents_kind_goes_back(api, model, tree_of):
    wrong, right = (by_role({"reply": PRD}, {"reply": it}) for it in (PRD, ONE_STORY))
    api.script = lambda request: (right if "What was wrong" in request.text else wrong)(request)

    assert plan_for(BRIEF, Config(), model, tree_of(LONG_GUIDE)).plan.stories[0].id == "a"
    assert "another agent's kind of answer" in api.requests[-1].text


def test_a_goal_is_planned_even_if_the_provider_refuses_the_shared_schema(api, model, tree_of):
    refusal, bare = (
        HttpError(400, "Schema is too complex for compilation."),
        by_role(PRD, ONE_STORY),
    )
    api.script = lambda request: refusal if request.schema_title else bare(request)

    assert plan_for(BRIEF, Config(), model, tree_of(LONG_GUIDE)).plan.stories[0].id == "a"
    assert [it.schema_title for it in api.requests] == ["Planning", None] * 2


def test_the_shared_schema_keeps_to_anthropics_limits():
    schema = anthropic.transform_schema(Planning)
    fields = [
        (name not in part.get("required", ()), "anyOf" in field)
        for part in (schema, *schema["$defs"].values())
        for name, field in part.get("properties", {}).items()
    ]

    assert 0 < sum(is_optional for is_optional, _ in fields) <= 24
    assert 0 < sum(is_union for _, is_union in fields) <= 16


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (HttpError(529), Cause.OUTAGE),
        (HttpError(400, "Your credit balance is too low."), Cause.NOT_SET_UP),
        (stories(), Cause.INVALID_PLAN),
    ],
)
def test_a_prd_outlives_a_failure_of_the_task_agent(api, model, failure, cause):
    api.script = planner(failure, corrected=failure)
    failed = plan_for(BRIEF, Config(), model, None)
    assert (failed.cause, failed.prd) == (cause, PRD)

    api.requests.clear()
    api.script = planner(stories(story("a")))
    again = PlanSpec(brief=BRIEF, base_branch="main", written_prd=failed.prd)

    assert make_plan(again, Config(), model, None).prd == PRD
    assert [it.schema_title for it in api.requests] == ["Breakdown"]


def test_a_brief_cannot_ask_for_over_ten_stories(api, model):
    eleven = stories(*(story(str(number)) for number in range(11)))
    api.script = planner(eleven, corrected=eleven)

    failed = plan_for(BRIEF.model_copy(update={"max_stories": 50}), Config(), model, None)

    assert "the limit is 10" in failed.detail


def test_the_survey_keeps_to_its_budget_at_100_000_files(tree_of):
    tree = tree_of({"AGENTS.md": "Rule.\n" * 99_999, "README.md": "\0", ".env": "Hidden."})
    blob = tree.git_dir.run("rev-parse", "main:AGENTS.md").text

    def folder(kind, mode, entry, names):
        listing = "".join(f"{mode} {kind} {entry}\t{name}\n" for name in names)
        return listing, tree.git_dir.run("mktree", stdin=listing.encode()).text

    _, files = folder(
        "blob", "100644", blob, ["package.json", *(f"test_{n}.py" for n in range(99))]
    )
    listing, _ = folder("tree", "040000", files, (f"part{n}" for n in range(1_000)))
    listing += tree.git_dir.run("ls-tree", "main").text
    found = survey(Tree(tree.git_dir, tree.git_dir.run("mktree", stdin=listing.encode()).text))

    assert found.test_count == 99_000
    assert len(found.layout) + sum(len(file.text) for file in found.files) < 60_000
    assert not {"README.md", ".env"} & {file.name for file in found.files}


def test_a_goal_whose_title_is_its_own_start_is_sent_once(api, model):
    api.script = planner(stories(story("a")))

    plan_for(Brief(title="Tally all…", text="Tally all words."), Config(), model, None)

    assert api.requests[0].text.count("Tally all") == 1
