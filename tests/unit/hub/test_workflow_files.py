import pytest

from bot.errors import FactoryError
from bot.hub.workflow_files import parse
from tests.support.hub import Caller

JOBS = "\njobs: {one: {runs-on: ubuntu-latest}}\n"
WORK = "/actions/workflows/work.yml"


def write(site, **texts):
    files = {f".github/workflows/{name}.yml": text + JOBS for name, text in texts.items()}
    site.commit("main", files)


def push(site, branch):
    commit = site.commit(branch, {"file.txt": branch}, into=site.clone)
    assert site.maintainer.git("push", f"{commit}:refs/heads/{branch}").status == 0


def test_a_file_on_the_default_branch_is_a_workflow(site, me):
    write(site, work="name: Work\non: {issues: {types: labeled}}", broken="on: [")
    site.commit("topic", {".github/workflows/other.yml": "on: issues" + JOBS})
    me.open_issue(labels=["go"])

    (run,) = site.queued()
    env = site.hub.start_run(run.id)
    assert (run.workflow.name, run.payload["action"]) == ("Work", "labeled")
    assert (env["GITHUB_REF"], env["GITHUB_SHA"]) == ("refs/heads/main", site.tip("main"))
    assert env["GITHUB_ACTOR"] == "maintainer"
    names = [workflow["name"] for workflow in me.get("/actions/workflows")["workflows"]]
    assert names == [".github/workflows/broken.yml", "Work"]


def test_a_host_can_leave_the_files_unread(site, me):
    write(site, work="on: issues")
    site.hub.add_repository(site.name, reads_workflow_files=False)
    me.open_issue()

    assert site.queued() == []


def test_the_last_matching_branch_pattern_decides(site):
    write(site, ci="on: {push: {branches: ['a/*', '!a/no']}}", tags="on: {push: {tags: [v*]}}")
    for branch in ("a/yes", "a/no", "a/too/deep"):
        push(site, branch)

    assert [run.ref for run in site.queued()] == ["refs/heads/a/yes"]


@pytest.mark.parametrize(
    ("shared", "job", "granted"),
    [
        ("", "{}", {"contents": "read", "packages": "read"}),
        ("permissions: {issues: write}", "{}", {"issues": "write"}),
        ("permissions: {issues: write}", "{permissions: {actions: read}}", {"actions": "read"}),
        ("permissions: write-all", "{permissions: {}}", {}),
    ],
)
def test_a_jobs_permissions_replace_the_workflows(shared, job, granted):
    text = f"on: push\n{shared}\njobs:\n  one: {job}"
    workflow = parse("work.yml", text.encode(), writes_by_default=False)

    assert (list(workflow.on), workflow.permissions) == (["push"], granted)


def test_a_dispatch_needs_required_inputs_and_gets_defaults(site, me):
    write(site, work="on: {workflow_dispatch: {inputs: {a: {required: true}, b: {default: true}}}}")

    assert me.status("POST", f"{WORK}/dispatches", ref="main") == 422
    me.do("POST", f"{WORK}/dispatches", ref="main", inputs={"a": "1"})
    assert [run.payload["inputs"] for run in site.queued()] == [{"a": "1", "b": "true"}]


def test_a_disabled_workflow_gets_no_runs(site, me):
    write(site, work="on: [issues, workflow_dispatch]")
    assert site.bot({"actions": "read"}).status("PUT", f"{WORK}/disable") == 403
    me.do("PUT", f"{WORK}/disable")
    me.open_issue()

    assert me.status("PUT", f"{WORK}/disable") == 403
    assert me.status("POST", f"{WORK}/dispatches", ref="main") == 422
    assert (me.get(WORK)["state"], site.queued()) == ("disabled_manually", [])
    assert not site.hub.is_enabled(site.name, "work.yml")
    me.do("PUT", f"{WORK}/enable")
    assert site.hub.is_enabled(site.name, "work.yml")


FOLLOW = "on: {workflow_run: {workflows: [CI], types: [completed], branches: [%s]}}"


def test_a_runs_end_wakes_followers_unless_a_runs_token_asked_for_the_attempt(site, me):
    write(site, ci="name: CI\non: pull_request", work=FOLLOW % "topic", other=FOLLOW % "main")
    me.open_pull()
    (run,) = site.queued()

    site.hub.finish_run(run.id, "failure")
    site.bot().do("POST", f"/actions/runs/{run.id}/rerun")
    site.hub.finish_run(run.id, "success")

    (follower,) = site.queued()
    assert (follower.workflow.file, follower.ref) == ("work.yml", "refs/heads/main")
    assert follower.payload["workflow_run"]["head_branch"] == "topic"
    assert follower.payload["workflow_run"]["conclusion"] == "failure"


def test_a_held_run_starts_as_attempt_2_once_approved_and_wakes_no_follower(site):
    write(site, ci="name: CI\non: pull_request", work=FOLLOW % "topic")
    site.bot().open_pull()
    held = site.hub.runs(site.name)[-1]
    assert site.queued() == []

    site.hub.approve_run(held.id)
    env = site.hub.start_run(held.id)
    assert (env["GITHUB_REF"], env["GITHUB_RUN_ATTEMPT"]) == ("refs/pull/1/merge", "2")
    assert env["GITHUB_SHA"] in Caller(site, None).git("ls-remote", held.ref).text
    site.hub.finish_run(held.id, "failure")

    assert site.queued() == []
    with pytest.raises(FactoryError, match="not waiting"):
        site.hub.approve_run(held.id)


@pytest.mark.parametrize(("by_a_run", "followers"), [(False, 3), (True, 0)])
def test_a_chain_has_three_levels_and_none_after_a_runs_dispatch(site, me, by_a_run, followers):
    write(site, work="name: Work\non: {workflow_dispatch: , workflow_run: {workflows: Work}}")
    (site.bot() if by_a_run else me).do("POST", f"{WORK}/dispatches", ref="main")
    for _ in range(5):
        for run in site.queued():
            site.hub.finish_run(run.id, "success")

    assert sum(run.event == "workflow_run" for run in site.hub.runs(site.name)) == followers
