"""Try, with a workflow's own token, what the factory relies on and GitHub does not promise.

This file runs in the scratch repository, so it needs nothing but Python and git. It posts its
findings as JSON on the issue that it is given.
"""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request

PATIENCE = 60  # seconds; the factory waits longer than this for all of these
MAX_LABEL_LAG_SECONDS = 10  # `LABEL_LAG` in bot/app/agenda.py
PAGE_SIZE = 100
HELD, FAILED, SKIPPED = "held", "FAILED", "skipped"
CUSTOM_REF = "refs/factory/live-test"
# The person who started the test has made these two.
OLD_BRANCH = "live-test/old"  # from before a workflow file was changed on the default branch
RULED_BRANCH = "live-test/ruled"
BOT = "github-actions[bot]"
BOT_EMAIL = f"41898282+{BOT}@users.noreply.github.com"


class Refused(Exception):
    def __init__(self, status, text):
        super().__init__(f"GitHub answered {status}: {text[:300]}")
        self.status = status


class Unsupported(Exception):
    """The scratch repository or the credentials cannot support a probe."""


def send(method, url, body):
    headers = {
        "Authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
        "X-GitHub-Api-Version": "2026-03-10",
        "Content-Type": "application/json",
    }
    request = urllib.request.Request(
        url, body and json.dumps(body).encode(), headers, method=method
    )
    try:
        with urllib.request.urlopen(request, timeout=30) as answer:
            return json.loads(answer.read() or "null")
    except urllib.error.HTTPError as error:
        raise Refused(error.code, error.read().decode()) from error


def api(method, path, /, **body):
    if method != "GET":
        time.sleep(float(os.environ.get("FACTORY_WRITE_PAUSE", 1)))
    root = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}"
    return send(method, root + path, body or None)


def ask(fields):
    owner, name = os.environ["GITHUB_REPOSITORY"].split("/")
    query = f'{{ repository(owner: "{owner}", name: "{name}") {{ {fields} }} }}'
    answer = send("POST", os.environ["GITHUB_GRAPHQL_URL"], {"query": query})
    assert "errors" not in answer, answer["errors"]
    return answer["data"]["repository"]


def git(*words, text=None):
    author = ("-c", f"user.name={BOT}", "-c", f"user.email={BOT_EMAIL}")
    ended = subprocess.run(["git", *author, *words], input=text, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip()


def commit_with(name, *parents):
    """A commit that has the last parent's files, and one more."""
    entries = git("ls-tree", parents[-1]).splitlines() if parents else []
    entries.append(f"100644 blob {git('hash-object', '-w', '--stdin', text='{}')}\t{name}")
    tree = git("mktree", text="".join(f"{entry}\n" for entry in entries))
    options = (word for parent in parents for word in ("-p", parent))
    return git("commit-tree", *options, "-m", f"Live test: add {name}", tree)


def new_issue(title, **fields):
    return api("POST", "/issues", title=f"Live test: {title}", **fields)


def eventually(look, interval_seconds=2):
    """Its first answer that is not empty."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"It did not show within {PATIENCE} seconds."
        time.sleep(interval_seconds)
    return found


def custom_ref():
    """A custom ref takes a JSON file, and a push with a stale lease is refused."""
    first = commit_with("ledger.json")
    git("push", f"--force-with-lease={CUSTOM_REF}:", "origin", f"{first}:{CUSTOM_REF}")
    lease = f"--force-with-lease={CUSTOM_REF}:{first}"
    git("push", lease, "origin", f"{commit_with('winner', first)}:{CUSTOM_REF}")
    late = ["git", "push", lease, "origin", f"{commit_with('loser', first)}:{CUSTOM_REF}"]
    assert subprocess.run(late, capture_output=True).returncode, "The late push was taken."


def newer_workflow_files():
    """A branch with older workflow files can be pushed once the base is merged into it."""
    merge = commit_with("merged.txt", f"origin/{OLD_BRANCH}", "HEAD")
    git("push", "origin", f"{merge}:refs/heads/{OLD_BRANCH}")


def signed_commit():
    """A commit that is made through the API is signed, and can be fetched by its id."""
    tree, parent = git("rev-parse", "HEAD^{tree}"), git("rev-parse", "HEAD")
    made = api("POST", "/git/commits", tree=tree, parents=[parent], message="Live test: sign")
    assert made["verification"]["verified"], made["verification"]["reason"]
    git("fetch", "origin", made["sha"])


def parent_issue():
    """`parent_issue_id` makes a new issue a sub-issue."""
    parent = new_issue("a parent")
    child = new_issue("a child", parent_issue_id=parent["id"])
    assert child.get("parent_issue_url"), "The field was dropped, which costs a request a task."
    eventually(lambda: api("GET", f"/issues/{parent['number']}/sub_issues"))


def blocked_by():
    """A blocked-by link shows within a minute, and the same link again is refused."""
    blocked, blocker = new_issue("a blocked task"), new_issue("its blocker")
    path = f"/issues/{blocked['number']}/dependencies/blocked_by"
    api("POST", path, issue_id=blocker["id"])
    count = (
        f"issue(number: {blocked['number']}) {{ issueDependenciesSummary {{ totalBlockedBy }} }}"
    )
    eventually(lambda: ask(count)["issue"]["issueDependenciesSummary"]["totalBlockedBy"])
    try:
        api("POST", path, issue_id=blocker["id"])
    except Refused as refusal:
        assert refusal.status == 422, refusal  # noqa: PT017 (there is no pytest here)
    assert len(api("GET", path)) == 1


def longest_comment():
    """A comment of 65,536 characters is taken, and is listed within a minute."""
    path = f"/issues/{new_issue('a long comment')['number']}/comments"
    api("POST", path, body="x" * 65_536)
    eventually(lambda: api("GET", path))


def update_times():
    """An unknown label is made by adding it. It and a comment each move `updatedAt`."""
    number = new_issue("its update time")["number"]

    def updated_at():
        return ask(f"issue(number: {number}) {{ updatedAt }}")["issue"]["updatedAt"]

    label = {"labels": [f"live-test-{number}"]}
    for what, body in [("labels", label), ("comments", {"body": "Live test"})]:
        before = updated_at()
        time.sleep(2)
        api("POST", f"/issues/{number}/{what}", **body)
        eventually(lambda before=before: updated_at() != before)


def merge_methods():
    """The token sees which merge methods are allowed."""
    allowed = ask("squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed")
    assert any(allowed.values()), allowed


def merge_under_a_ruleset():
    """Under a rule that asks for pull requests and no approval, the bot's can merge by itself."""
    assert api("GET", f"/rules/branches/{RULED_BRANCH}"), "The repository can have no ruleset."
    head = commit_with("ruled.txt", f"origin/{RULED_BRANCH}")
    git("push", "origin", f"{head}:refs/heads/live-test/topic")
    ends = {"head": "live-test/topic", "base": RULED_BRANCH}
    path = f"/pulls/{api('POST', '/pulls', title='Live test: under a ruleset', **ends)['number']}"
    state = eventually(lambda: api("GET", path)["mergeable_state"].replace("unknown", ""))
    assert state == "clean", f"GitHub calls it {state}."
    api("PUT", f"{path}/merge", sha=head, merge_method="squash")
    eventually(lambda: api("GET", path)["merged"])


def probe_check_paging():
    """The checks of a commit page beyond 100 with a cursor."""
    commit = commit_with("checked.txt", "HEAD")
    git("push", "origin", f"{commit}:refs/heads/live-test/checked")
    expected = sorted(f"live-test/{index}" for index in range(PAGE_SIZE + 1))
    for context in expected:
        next_write_at = time.monotonic() + 1  # GitHub allows 80 writes a minute
        api("POST", f"/statuses/{commit}", state="success", context=context)
        time.sleep(max(next_write_at - time.monotonic(), 0))

    def get_page(cursor):
        contexts = f"""contexts(first: {PAGE_SIZE}, after: {json.dumps(cursor)}) {{
            totalCount pageInfo {{ hasNextPage endCursor }}
            nodes {{ ... on StatusContext {{ context }} }} }}"""
        fields = f"... on Commit {{ statusCheckRollup {{ {contexts} }} }}"
        rollup = ask(f'object(expression: "{commit}") {{ {fields} }}')["object"][
            "statusCheckRollup"
        ]
        return rollup["contexts"] if rollup else {"totalCount": 0}

    eventually(lambda: get_page(None)["totalCount"] >= len(expected))
    first = get_page(None)
    assert first["pageInfo"]["hasNextPage"], "The first page has no successor."
    nodes = first["nodes"] + get_page(first["pageInfo"]["endCursor"])["nodes"]
    listed = sorted(node["context"] for node in nodes if node)
    assert listed == expected, f"Two pages list {len(listed)} statuses, not {len(expected)}."


def probe_label_lag():
    """A label shows in GraphQL's issue list within 10 seconds."""
    number = new_issue("its label")["number"]
    label = f"live-test-{number}"
    api("POST", f"/issues/{number}/labels", labels=[label])
    start = time.monotonic()
    issues = f'issues(first: 1, states: [OPEN], labels: ["{label}"]) {{ nodes {{ number }} }}'
    eventually(lambda: ask(issues)["issues"]["nodes"], interval_seconds=0.5)
    lag = time.monotonic() - start
    measurement = f"It showed after {lag:.1f} seconds."
    assert lag <= MAX_LABEL_LAG_SECONDS, measurement
    return measurement


def probe_reverse_comparison():
    """Comparing a branch with its ancestor as the head gives `behind` and an empty diff."""
    comparison = api("GET", f"/compare/{RULED_BRANCH}...{git('rev-parse', 'HEAD^')}?per_page=1")
    assert comparison["status"] == "behind", f"GitHub calls it {comparison['status']}."
    assert not comparison.get("files"), "The diff is not empty."


PROBES = (
    custom_ref,
    newer_workflow_files,
    signed_commit,
    parent_issue,
    blocked_by,
    longest_comment,
    update_times,
    merge_methods,
    merge_under_a_ruleset,
    probe_check_paging,
    probe_label_lag,
    probe_reverse_comparison,
)


def finding(probe, *arguments):
    """Return the fact, its outcome, and the reason or the measurement that `probe` returns."""
    try:
        return probe.__doc__, HELD, probe(*arguments)
    except Unsupported as reason:
        return probe.__doc__, SKIPPED, str(reason)
    except Exception as error:  # whatever one meets, the others are still worth trying
        return probe.__doc__, FAILED, str(error) or repr(error)


if __name__ == "__main__":
    findings = [finding(probe) for probe in PROBES]
    api("POST", f"/issues/{os.environ['ISSUE']}/comments", body=json.dumps(findings))
