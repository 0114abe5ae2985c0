import pytest

from bot.git import GitDir


def push(caller, ref, files):
    commit = caller.site.commit("draft", files, into=caller.site.clone)
    return caller.git("push", f"{commit}:{ref}")


def test_anyone_can_clone_but_pushing_needs_write_access(site):
    url, copy = f"{site.url}/{site.name}.git", GitDir.create(site.folder / "copy.git")
    copy.run("fetch", url, site.tip("main"))
    assert copy.run("show", "FETCH_HEAD:README.md").text == "Hello"

    for caller in (site.user(None), site.user("stranger"), site.bot({"contents": "read"})):
        assert push(caller, "refs/heads/topic", {"a": "a"}).status != 0
    assert site.tip("topic") is None
    assert "403" in site.bot({}).git("ls-remote").stderr


def test_a_runs_token_cannot_push_a_workflow_file(site, me):
    files = {".github/workflows/ci.yml": "on: push\n"}

    assert "without `workflows` permission" in push(site.bot(), "refs/heads/ci", files).stderr
    assert push(me, "refs/heads/main", files).status == 0
    assert push(site.bot(), "refs/heads/topic", {"a": "a"}).status == 0


def test_a_push_wakes_workflows_unless_it_is_to_a_custom_ref_or_refused(site, me):
    me.open_pull()
    site.workflow(on={"push": [], "pull_request": []})
    assert push(me, "refs/factory/ledger", {"ledger.json": "{}"}).status == 0
    assert "hidden ref" in push(me, "refs/pull/9/head", {"a": "a"}).stderr
    assert me.git("push", ":refs/heads/main").status != 0
    assert site.queued() == []

    me.git("push", f"{site.commit('topic', {'b': 'b'}, into=site.clone)}:refs/heads/topic")

    assert [run.event for run in site.queued()] == ["pull_request", "push"]
    assert site.queued()[0].payload["pull_request"]["head"]["sha"] == site.tip("topic")


def test_a_file_over_100_mb_is_refused(site, me):
    pushed = push(me, "refs/heads/topic", {"data.bin": "x" * ((100 << 20) + 1)})
    assert "File data.bin is 100.00 MB; this exceeds" in pushed.stderr
    assert site.tip("topic") is None


def test_a_workflow_file_must_be_the_same_on_another_branch(site, me):
    path, bot = ".github/workflows/ci.yml", site.bot()
    old = site.commit("main", {path: "old"})
    assert bot.push("main", {"a": "a"}).status == 0
    assert bot.push("topic", {"b": "b"}).status == 0

    site.commit("main", {path: "new"})

    assert f"workflow `{path}`" in bot.push("topic", {"c": "c"}).stderr
    assert bot.git("push", f"{old}:refs/heads/masked-by-topic").status == 0
    me.git("push", ":refs/heads/topic", ":refs/heads/masked-by-topic")
    assert "refusing to allow" in bot.git("push", f"{old}:refs/factory/scratch").stderr
    assert bot.push("topic", {"c": "c"}).status == 0


def test_a_runs_token_cannot_delete_a_workflow_file(site):
    plain = site.repo.bare.commit(site.tip("main"))
    tip = site.commit("main", {".github/workflows/ci.yml": "on: push"})
    undone = site.repo.bare.write_commit(plain.tree, [tip], "Undo", plain.author, plain.author)

    assert "refusing to allow" in site.bot().git("push", f"{undone}:refs/heads/topic").stderr


@pytest.mark.parametrize(
    "words",
    [
        "[skip ci]",
        "[CI skip]",
        "[no ci]",
        "[skip actions]",
        "[actions skip]",
        "\nskip-checks: true",
    ],
)
def test_a_commit_message_can_keep_ci_from_starting(site, me, words):
    me.open_pull()
    site.workflow(on={"push": [], "pull_request": []})

    me.push("topic", {"a": "a"}, f"Change\n\n{words}")
    assert site.queued() == []

    me.push("topic", {"b": "b"}, "Do not skip ci")
    assert len(site.queued()) == 2
