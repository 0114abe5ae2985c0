"""The repository itself: its collaborators, refs, commits, commit statuses and check runs."""

from datetime import datetime
from functools import partial
from itertools import islice
from typing import Literal
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from bot.frozen import Frozen
from bot.hub import checks, commits, diffs, payloads, pushes
from bot.hub.api import Answer
from bot.hub.bare import HEADS, Signature
from bot.hub.refusals import Json, Refusal, not_found
from bot.hub.rest.routing import Call, Paged, Routes
from bot.hub.state import ROLES, CheckReport

routes = Routes()

MAX_FILES_COMPARED = 300
MAX_COMPARED = 250  # commits, in an answer that is not paged

_OLDER_ROLE_NAMES = {"maintain": "write", "triage": "read"}
_PERMISSION_NAMES = ("pull", "triage", "push", "maintain", "admin")
_STANDINGS = {  # by whether a head has commits that its base lacks, and the other way round
    (False, False): "identical",
    (True, False): "ahead",
    (False, True): "behind",
    (True, True): "diverged",
}


class Person(Frozen):
    name: str = Field(pattern=r"^[^<>\n\x00]+$")
    email: str = Field(pattern=r"^[^<>\n\x00]+$")
    date: AwareDatetime | None = None

    def signature(self, now: datetime) -> Signature:
        return Signature(self.name, self.email, self.date or now)


class NewCommit(Frozen):
    message: str = Field(pattern=r"^[^\x00]*$")
    tree: str
    parents: tuple[str, ...] = ()
    author: Person | None = None
    committer: Person | None = None
    signature: str | None = Field(default=None, pattern=r"^[^\x00]*$")


class NewStatus(Frozen):
    state: Literal["error", "failure", "pending", "success"]
    context: str = "default"
    description: str | None = None
    target_url: str | None = None


@routes("GET", "")
def get_repository(call: Call) -> Answer:
    visit, shown = call.visit, payloads.repository(call.visit)
    if visit.actor.login:
        # Only people have roles, so a bot's token is shown none, whatever it may do.
        shown["permissions"] = {
            name: not visit.actor.grant and visit.can_write("contents", role)
            for name, role in zip(_PERMISSION_NAMES, ROLES, strict=True)
        }
    return Answer(shown)


@routes("GET", "/collaborators/{login}/permission")
def get_permission(call: Call) -> Answer:
    visit, login = call.visit, call.text("login")
    if not visit.actor.grant and not visit.can_write("contents"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    if login not in visit.store.state.users:
        raise Refusal(404, f"{login} is not a user")
    role = visit.repo.roles.get(login, "none" if visit.store.state.users[login].is_bot else "read")
    name = {"role_name": "" if role == "none" else role}
    user = payloads.user(visit, login) | name
    return Answer({"permission": _OLDER_ROLE_NAMES.get(role, role), "user": user} | name)


@routes("GET", "/git/ref/{ref:path}")
def get_ref(call: Call) -> Answer:
    call.visit.need_read("contents")
    ref = f"refs/{call.text('ref')}"
    if tip := call.visit.bare.tip(ref):
        return Answer(payloads.ref(call.visit, ref, tip))
    raise not_found() if call.visit.bare.refs(HEADS) else Refusal(409, "Git Repository is empty.")


class RefChange(Frozen):
    sha: str
    force: bool = False


@routes("PATCH", "/git/refs/{ref:path}")
def update_ref(call: Call) -> Answer:
    ref, change = f"refs/{call.text('ref')}", call.body(RefChange)
    pushes.update_ref(call.visit, ref, change.sha, force=change.force)
    return Answer(payloads.ref(call.visit, ref, change.sha))


@routes("DELETE", "/git/refs/{ref:path}")
def delete_ref(call: Call) -> Answer:
    pushes.delete_ref(call.visit, f"refs/{call.text('ref')}")
    return Answer(status=204)


@routes("GET", "/git/commits/{sha}")
def get_commit(call: Call) -> Answer:
    call.visit.need_read("contents")
    if commit := call.visit.bare.commit(call.text("sha")):
        return Answer(payloads.commit(call.visit, commit))
    raise not_found()


@routes("POST", "/git/commits")
def create_commit(call: Call) -> Answer:
    visit, new, now = call.visit, call.body(NewCommit), call.store.now()
    author, committer = (it.signature(now) if it else None for it in (new.author, new.committer))
    sha = commits.create(
        visit, new.tree, new.parents, new.message, author, committer, new.signature
    )
    commit = visit.bare.commit(sha)
    assert commit
    return Answer(payloads.commit(visit, commit), 201)


@routes("GET", "/compare/{range:path}")
def compare_commits(call: Call) -> Answer:
    visit, bare, asked = call.visit, call.visit.bare, call.text("range")
    visit.need_read("contents")
    names = [name.removeprefix(f"{visit.repo.owner}:") for name in asked.partition("...")[::2]]
    base, head = map(bare.resolve, names)
    if base is None or head is None:
        raise not_found()
    common = bare.commit(bare.merge_base(base.sha, head.sha) or "")
    if common is None:
        raise Refusal(404, f"No common ancestor between {names[0]} and {names[1]}.")
    if visit.faults and common.sha != head.sha:  # otherwise the diff is empty
        visit.faults.inject_diff_timeout()
    ahead = bare.commits_between(base.sha, head.sha)
    behind = bare.commits_between(head.sha, base.sha)
    view, web = partial(payloads.listed_commit, visit), f"{payloads.web_url(visit)}/compare/{asked}"
    if call.query(Paged).model_fields_set:
        shown = call.page(ahead, view).body
    else:
        shown = [view(commit) for commit in ahead[-MAX_COMPARED:]]
    return Answer(
        {
            "url": f"{payloads.api_url(visit)}/compare/{asked}",
            **dict.fromkeys(("html_url", "permalink_url"), web),
            **{f"{form}_url": f"{web}.{form}" for form in ("diff", "patch")},
            "base_commit": view(base),
            "merge_base_commit": view(common),
            "status": _STANDINGS[bool(ahead), bool(behind)],
            "ahead_by": len(ahead),
            "behind_by": len(behind),
            "total_commits": len(ahead),
            "commits": shown,
            "files": _files(call, common.sha, head.sha) if call.query(Paged).page == 1 else [],
        }
    )


def _files(call: Call, old: str, new: str) -> list[Json]:
    """The hub counts no lines, and gives no patch."""
    git, web, api = call.visit.bare.git, payloads.web_url(call.visit), payloads.api_url(call.visit)
    files = []
    for path, names in islice(diffs.changed_files(git, old, new).items(), MAX_FILES_COMPARED):
        before, after = call.visit.bare.lookup(old, names[0]), call.visit.bare.lookup(new, path)
        status = "modified" if before and after else "added" if after else "removed"
        file = {
            "sha": found.sha if (found := after or before) else None,
            "filename": path,
            "status": status,
            **dict.fromkeys(("additions", "deletions", "changes"), 0),
            "blob_url": f"{web}/blob/{new}/{quote(path)}",
            "raw_url": f"{web}/raw/{new}/{quote(path)}",
            "contents_url": f"{api}/contents/{quote(path)}?ref={new}",
        }
        files.append(
            file | {"status": "renamed", "previous_filename": names[0]} if names[1:] else file
        )
    return files


@routes("POST", "/statuses/{sha}")
def create_status(call: Call) -> Answer:
    new = call.body(NewStatus)
    status = checks.add_status(
        call.visit, call.text("sha"), new.state, new.context, new.description, new.target_url
    )
    return Answer(payloads.status(call.visit, status), 201)


@routes("GET", "/commits/{ref:path}/statuses")
def list_statuses(call: Call) -> Answer:
    visit, ref = call.visit, call.text("ref")
    visit.need_read("statuses")
    commit = visit.bare.commit(visit.bare.branch(ref.removeprefix("heads/")) or ref)
    if commit is None:
        raise not_found()
    found = [status for status in reversed(visit.repo.statuses) if status.commit == commit.sha]
    return call.page(found, partial(payloads.status, visit))


@routes("POST", "/check-runs")
def create_check_run(call: Call) -> Answer:
    check = checks.add_run(call.visit, call.body(CheckReport))
    return Answer(payloads.check_run(call.visit, check), 201)
