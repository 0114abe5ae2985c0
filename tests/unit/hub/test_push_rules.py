"""Rules on other branches than the default, on commits, and who may bypass them."""

import pytest

from bot.errors import BadInput

BOT = "github-actions[bot]"


def pattern(operator, text, **more):
    return {"operator": operator, "pattern": text, **more}


def signed(caller, commit, **more):
    """The commit made again through the API."""
    old = caller.site.repo.bare.commit(commit)
    return caller.do(
        "POST", "/git/commits", message=old.message, tree=old.tree, parents=old.parents, **more
    )


def test_rulesets_with_different_patterns_add_up(site, me):
    def kinds(branch):
        return [rule["type"] for rule in me.get(f"/rules/branches/{branch}")]

    site.set_rules(update=None)
    site.set_rules("**", deletion=None)
    site.set_rules("factory/**", update=None)
    site.set_rules("factory/**", creation=None)
    site.set_rules("*", non_fast_forward=None)

    assert kinds("main") == ["update", "deletion", "non_fast_forward"]
    assert kinds("factory/a/b") == ["deletion", "creation"]
    site.set_rules("**")
    assert kinds("other/a") == []


def test_rules_bar_creating_forcing_and_deleting_a_branch_but_no_custom_ref(site, me):
    first, tip = site.tip("main"), site.commit("topic", {"a": "a"})
    site.set_rules("~ALL", creation=None, deletion=None, non_fast_forward=None)

    assert "creations being restricted" in me.push("new", {"b": "b"}).stderr
    assert "Cannot force-push" in me.git("push", f"+{first}:refs/heads/topic").stderr
    assert "Cannot delete" in me.git("push", ":refs/heads/topic").stderr
    assert me.status("DELETE", "/git/refs/heads/topic") == 422
    me.git("push", f"{tip}:refs/factory/x")

    assert list(site.hosted.refs("refs/")) == [
        "refs/factory/x",
        "refs/heads/main",
        "refs/heads/topic",
    ]
    assert me.push("topic", {"b": "b"}).status == 0


def test_a_refused_push_leaves_no_commit_behind(site, me):
    site.set_rules("**", creation=None)
    commit = site.commit("new", {"a": "a"}, into=site.clone)

    me.git("push", f"{commit}:refs/heads/new")

    assert me.status("GET", f"/git/commits/{commit}") == 404


@pytest.mark.parametrize("spared", [True, False])
def test_required_checks_can_spare_a_new_branch(site, me, spared):
    rule = {"required_status_checks": [{"context": "ci"}], "do_not_enforce_on_create": spared}
    site.set_rules("**", required_status_checks=rule)

    assert (me.push("new", {"a": "a"}).status == 0) == spared
    assert '"ci" is expected' in me.push("new", {"b": "b"}).stderr


@pytest.mark.parametrize(
    ("kind", "operator", "text", "words"),
    [
        ("branch_name_pattern", "starts_with", "top", "Branch name must not start with"),
        ("commit_message_pattern", "regex", r"^Cha\w+ f", "Commit message must not match"),
        ("commit_author_email_pattern", "ends_with", "@example.com", "author email must not end"),
        ("committer_email_pattern", "contains", "iter@", "Committer email must not contain"),
    ],
)
def test_a_pattern_is_held_against_a_push(site, me, kind, operator, text, words):
    site.set_rules("**", **{kind: pattern(operator, text, negate=True)})
    assert words in me.push("topic", {"a": "a"}).stderr

    site.set_rules("**", **{kind: pattern(operator, text)})
    assert me.push("topic", {"a": "a"}).status == 0


def test_a_pattern_is_held_against_what_a_merge_would_add(site, me):
    me.open_pull()
    site.set_rules(commit_message_pattern=pattern("starts_with", "feat: "))

    for how in ({"merge_method": "squash"}, {"commit_title": "feat: Add"}):
        assert me.status("PUT", "/pulls/1/merge", **how) == 405
    assert me.do("PUT", "/pulls/1/merge", merge_method="squash", commit_title="feat: Add")["merged"]
    with pytest.raises(BadInput, match="no regular expression"):
        site.set_rules(commit_message_pattern=pattern("regex", "("))


def test_a_bypasser_pushes_and_merges_although_the_pull_request_is_blocked(site, me):
    bot = site.bot()
    bot.open_pull()
    site.set_rules(bypass=[BOT], update=None)
    ruleset = f"/rulesets/{me.get('/rules/branches/main')[0]['ruleset_id']}"

    assert [it.get(ruleset)["current_user_can_bypass"] for it in (me, bot)] == ["never", "always"]
    assert bot.read_pull("mergeStateStatus") == {"mergeStateStatus": "BLOCKED"}
    assert me.status("PUT", "/pulls/1/merge") == 405
    assert bot.push("main", {"a": "a"}).status == 0
    site.set_rules("**", update=None)
    assert bot.status("PUT", "/pulls/1/merge") == 405
    site.set_rules("**")
    assert bot.do("PUT", "/pulls/1/merge")["merged"]


def test_github_signs_only_for_a_bot_that_names_nobody(site, me):
    bot, draft = site.bot(), site.commit("draft", {"a": "a"})
    someone = {"name": "Someone", "email": "someone@example.com"}

    made = signed(bot, draft)

    assert made["verification"]["verified"]
    assert made["author"]["email"] == f"41898282+{BOT}@users.noreply.github.com"
    assert made["committer"]["name"] == "GitHub"
    assert bot.git("fetch", made["sha"]).status == 0
    named = ({"author": someone}, {"committer": someone}, {"signature": "mine"})
    for other in [signed(me, draft), *(signed(bot, draft, **more) for more in named)]:
        assert not other["verification"]["verified"]


def test_a_new_commit_needs_its_tree_its_parents_and_the_permission(site, me):
    good = {"message": "New", "tree": site.repo.bare.commit(site.tip("main")).tree}

    for wrong in (
        {"tree": site.tip("main")},
        {"parents": ["1" * 40]},
        {"author": {"name": "a\nb", "email": "c"}},
    ):
        assert me.status("POST", "/git/commits", **good | wrong) == 422
    assert site.bot({"contents": "read"}).status("POST", "/git/commits", **good) == 403


def test_signed_commits_pass_the_rule_for_signatures(site, me):
    bot, draft = site.bot(), site.commit("draft", {"a": "a"}, into=site.clone)
    site.set_rules("**", required_signatures=None)
    assert bot.git("push", f"{draft}:refs/factory/scratch").status == 0
    assert "verified signatures" in bot.git("push", f"{draft}:refs/heads/topic").stderr

    assert bot.git("push", f"{signed(bot, draft)['sha']}:refs/heads/topic").status == 0

    bot.do("POST", "/pulls", title="Signed", head="topic", base="main")
    assert bot.status("PUT", "/pulls/1/merge", merge_method="rebase") == 405
    assert bot.do("PUT", "/pulls/1/merge", merge_method="squash")["merged"]


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_github_signs_what_it_merges_unless_it_rebases(site, method):
    bot = site.bot()
    bot.open_pull()

    sha = bot.do("PUT", "/pulls/1/merge", merge_method=method)["sha"]

    commit = bot.get(f"/git/commits/{sha}")
    assert commit["verification"]["verified"] == (method != "rebase")
    assert commit["author"]["email"].startswith("41898282+") == (method != "rebase")
