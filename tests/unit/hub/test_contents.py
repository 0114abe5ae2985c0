import base64

from tests.support.hub import ALL_SCOPES


def text_of(answer):
    return base64.b64decode(answer["content"]).decode()


def test_a_file_is_read_at_a_branch_a_tag_or_a_commit(site, me):
    commit = site.commit("topic", {"README.md": "Grüße\n"})
    site.hosted.run("update-ref", "refs/tags/v1", commit)

    assert text_of(me.get("/contents/README.md")) == "Hello\n"
    for ref in ("topic", "refs/heads/topic", "v1", commit):
        assert text_of(me.get("/contents/README.md", ref=ref)) == "Grüße\n"
    for ref in ("missing", "1" * 40, "../HEAD"):
        answer = me.request("GET", "/contents/README.md", ref=ref)
        assert answer.json()["message"] == f"No commit found for the ref {ref}"


def test_a_folder_lists_its_entries_without_their_content(site, me):
    site.commit("main", {"docs/a.md": "A", "docs/more/b.md": "B"})

    listed = [(it["path"], it["type"], "content" in it) for it in me.get("/contents/docs")]
    assert listed == [("docs/a.md", "file", False), ("docs/more", "dir", False)]
    assert [it["path"] for it in me.get("/contents/")] == ["README.md", "docs"]
    for path in ("docs/c.md", "docs/a.md/below", "docs/%2E%2E/README.md"):
        assert me.status("GET", f"/contents/{path}") == 404


def test_a_file_of_over_a_megabyte_comes_without_its_content(site, me):
    site.commit("main", {"large.txt": "x" * (2**20 + 1)})
    answer = me.get("/contents/large.txt")
    assert (answer["encoding"], answer["content"], answer["size"]) == ("none", "", 2**20 + 1)


def test_a_symlink_is_followed_only_to_a_file(site, me):
    def blob(text):
        return site.hosted.run("hash-object", "-w", "--stdin", stdin=text.encode()).text

    entries = (
        f"100644 blob {blob('Text')}\tfile\n"
        f"120000 blob {blob('file')}\tlink\n"
        f"120000 blob {blob('../away')}\tbroken\n"
    )
    tree = site.hosted.run("mktree", stdin=entries.encode()).text
    author = site.repo.bare.commit(site.tip("main")).author
    commit = site.repo.bare.write_commit(tree, [], "Link", author, author)

    assert text_of(me.get("/contents/link", ref=commit)) == "Text"
    broken = me.get("/contents/broken", ref=commit)
    assert (broken["type"], broken["target"]) == ("symlink", "../away")


def test_a_workflows_token_needs_the_contents_scope(site):
    assert site.bot(ALL_SCOPES | {"contents": "none"}).status("GET", "/contents/README.md") == 403
    assert site.bot({"contents": "read"}).status("GET", "/contents/README.md") == 200
