def test_a_comparison_says_how_a_head_stands_to_a_base(site, me):
    first = site.tip("main")
    topic, main = site.commit("a/topic", {"a": "a"}), site.commit("main", {"b": "b"})
    site.commit("orphan", {"c": "c"}, parent=None)

    for base, head, status in [
        (first, "main", "ahead"),
        ("main", first, "behind"),
        (main, "main", "identical"),
        ("main", "a/topic", "diverged"),
    ]:
        assert me.get(f"/compare/{base}...{head}")["status"] == status
    shown = me.get(f"/compare/{main}...{topic}", per_page=1)
    assert (shown["merge_base_commit"]["sha"], shown["commits"][0]["sha"]) == (first, topic)
    for missing in ("1" * 40, "orphan", ""):
        assert me.status("GET", f"/compare/main...{missing}") == 404


def test_a_commit_names_its_parents(site, me):
    parents = [site.tip("main"), me.open_pull()["head"]["sha"]]
    me.do("PUT", "/pulls/1/merge")

    merge = me.read_pull("mergeCommit { parents(first: 2) { nodes { oid } } }")["mergeCommit"]

    assert [node["oid"] for node in merge["parents"]["nodes"]] == parents


def test_a_bot_has_an_id_for_its_address(site, me):
    bot = site.bot({}).get(f"{site.url}/users/github-actions%5Bbot%5D")

    assert (bot["id"], bot["type"]) == (41898282, "Bot")
    assert me.get(f"{site.url}/users/Writer")["login"] == "writer"
    assert me.status("GET", f"{site.url}/users/nobody") == 404
