from datetime import timedelta

import pytest


def test_one_query_reads_a_graph_with_who_did_what(site, me):
    bot = site.bot()
    goal = me.open_issue(labels=["go"])
    first = bot.open_issue(parent_issue_id=goal["id"])
    bot.open_issue(parent_issue_id=goal["id"])
    bot.do("POST", "/issues/3/dependencies/blocked_by", issue_id=first["id"])
    me.do("PATCH", "/issues/2", title="Renamed", state="closed", state_reason="not_planned")
    me.do("PATCH", "/issues/3", body="Edited")

    [seen] = bot.read("""issues(first: 5, labels: ["go", "other"], states: [OPEN]) { nodes {
        fullDatabaseId
        timelineItems(last: 1, itemTypes: [LABELED_EVENT]) {
            nodes { ... on LabeledEvent { actor { login } label { name } } } }
        subIssues(first: 5) { nodes {
            stateReason viewerDidAuthor author { __typename login } editor { login }
            parent { number } blockedBy(first: 5) { nodes { number } } } } } }""")[
        "issues"
    ]["nodes"]

    renamed, edited = seen["subIssues"]["nodes"]
    assert seen["fullDatabaseId"] == str(goal["id"])
    assert seen["timelineItems"]["nodes"] == [
        {"actor": {"login": "maintainer"}, "label": {"name": "go"}}
    ]
    assert (renamed["stateReason"], renamed["editor"]) == ("NOT_PLANNED", None)
    assert edited == {
        "stateReason": None,
        "viewerDidAuthor": True,
        "author": {"__typename": "Bot", "login": "github-actions"},
        "editor": {"login": "maintainer"},
        "parent": {"number": 1},
        "blockedBy": {"nodes": [{"number": 2}]},
    }


def test_edits_come_newest_first_and_end_with_the_original(site, me):
    def history():
        fields = "userContentEdits(first: 9) { nodes { editedAt editor { login } } }"
        edits = me.read(f"issue(number: 1) {{ {fields} }}")["issue"]["userContentEdits"]["nodes"]
        return [(edit["editor"]["login"], edit["editedAt"]) for edit in edits]

    made = [("triager", site.user("triager").open_issue(body="First")["created_at"])]
    me.do("PATCH", "/issues/1", title="Renamed")
    assert history() == []

    for login in ("writer", "maintainer"):
        site.clock.sleep(timedelta(minutes=1))
        made.append((login, site.user(login).do("PATCH", "/issues/1", body=login)["updated_at"]))

    assert history() == made[::-1]


def test_the_timeline_holds_the_types_asked_for_in_order(site, me):
    def timeline(types):
        return me.read(f"""issue(number: 1) {{ timelineItems(last: 9, itemTypes: [{types}]) {{
            nodes {{ __typename
                ... on RenamedTitleEvent {{ actor {{ login }} }}
                ... on SubIssueAddedEvent {{ actor {{ login }}
                    subIssue {{ number repository {{ nameWithOwner }} }} }} }} }} }}""")["issue"]

    me.open_issue(parent_issue_id=me.open_issue(labels=["go"])["id"])
    site.user("writer").do("PATCH", "/issues/1", title="Renamed")
    me.do("PATCH", "/issues/1", body="Edited")

    assert timeline("LABELED_EVENT")["timelineItems"]["nodes"] == [{"__typename": "LabeledEvent"}]
    assert timeline("RENAMED_TITLE_EVENT, SUB_ISSUE_ADDED_EVENT")["timelineItems"]["nodes"] == [
        {
            "__typename": "SubIssueAddedEvent",
            "actor": {"login": "maintainer"},
            "subIssue": {"number": 2, "repository": {"nameWithOwner": site.name}},
        },
        {"__typename": "RenamedTitleEvent", "actor": {"login": "writer"}},
    ]


def test_a_pull_request_names_who_last_edited_it(site, me):
    me.open_pull()
    at = site.user("writer").do("PATCH", "/pulls/1", body="Edited")["updated_at"]

    seen = me.read("pullRequest(number: 1) { editor { login } lastEditedAt }")["pullRequest"]

    assert seen == {"editor": {"login": "writer"}, "lastEditedAt": at}


def test_a_missing_issue_gives_partial_data_and_an_error(me):
    me.open_pull()

    answer = me.ask("issue(number: 1) { title } pullRequest(number: 1) { mergeable }")

    assert answer["data"]["repository"] == {
        "issue": None,
        "pullRequest": {"mergeable": "MERGEABLE"},
    }
    assert [(e["type"], e["path"]) for e in answer["errors"]] == [
        ("NOT_FOUND", ["repository", "issue"])
    ]


def test_a_cursor_leads_to_the_next_page(me):
    for _ in range(3):
        me.open_issue()
    fields = "{ nodes { number } pageInfo { hasNextPage endCursor } }"

    first = me.read(f"issues(first: 2) {fields}")["issues"]["pageInfo"]
    rest = me.read(f'issues(first: 2, after: "{first["endCursor"]}") {fields}')["issues"]

    assert (first["hasNextPage"], rest["pageInfo"]["hasNextPage"]) == (True, False)
    assert rest["nodes"] == [{"number": 3}]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ("issues { nodes { number } }", "MISSING_PAGINATION_BOUNDARIES"),
        ("issues(first: 101) { nodes { number } }", "EXCESSIVE_PAGINATION"),
        (
            """issues(first: 100) { nodes { subIssues(first: 100) { nodes {
                ... on Issue { comments(first: 50) { nodes { body } } } } } } }""",
            "MAX_NODE_LIMIT_EXCEEDED",
        ),
    ],
)
def test_a_query_that_could_return_too_much_is_refused(first_site, fields, problem):
    assert [error["type"] for error in first_site.maintainer.ask(fields)["errors"]] == [problem]


def test_refs_and_files_come_from_git_whether_packed_or_not(site, me):
    site.commit("main", {"picture": "\0"})
    packed = site.commit("factory/1", {"a": "a"})
    site.hosted.run("pack-refs", "--all")
    loose = site.commit("factory/2", {"a": "b"})

    seen = me.read("""
        refs(refPrefix: "refs/heads/factory/", first: 9) { nodes { name target { oid } } }
        defaultBranchRef { name target { ... on Commit { tree { oid } } } }
        text: object(expression: "HEAD:README.md") { ... on Blob { text } }
        binary: object(expression: "HEAD:picture") { ... on Blob { text isBinary } }
        missing: object(expression: "HEAD:no such file") { oid }""")

    tree = site.hosted.run("rev-parse", "main^{tree}").text
    refs = {ref["name"]: ref["target"]["oid"] for ref in seen.pop("refs")["nodes"]}
    assert refs == {"1": packed, "2": loose}
    assert seen == {
        "defaultBranchRef": {"name": "main", "target": {"tree": {"oid": tree}}},
        "text": {"text": "Hello\n"},
        "binary": {"text": None, "isBinary": True},
        "missing": None,
    }


def test_a_query_needs_a_token_that_may_read(site):
    assert site.user(None).ask("url")["status"] == "401"
    assert site.bot({}).ask("issues { totalCount }")["errors"][0]["type"] == "FORBIDDEN"
    assert "Cannot query field" in site.maintainer.ask("stars")["errors"][0]["message"]
