"""Git's smart HTTP protocol: the hub checks access, and `git http-backend` does the rest."""

import base64
import gzip
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.hub import push_rules, pushes
from bot.hub.access import Visit, authenticate, is_unreplicated
from bot.hub.bare import HEADS, NO_COMMIT, Move, write_atomically
from bot.hub.refusals import Refusal, not_found
from bot.hub.store import Store

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
MAX_FILE_BYTES = 100 << 20
TIMED_OUT = (
    "Unable to determine if workflow can be created or updated due to timeout; "
    "`workflows` scope may be required."
)

_SETTINGS = {
    "receive.hideRefs": "refs/pull",  # readable, but only the hub writes there
    "receive.autoGC": "false",
    "uploadpack.allowAnySHA1InWant": "true",
    "uploadpack.allowFilter": "true",
}
# Git's `pre-receive` hook, before which no pushed object is kept. `_guard_for` sets its variables.
_GUARD = f"""#!/bin/sh
refuse() {{
    printf '%s\\n' "$@" >&2
    exit 1
}}
check_sizes() {{
    large=$(git rev-list --objects --quiet --filter=blob:limit={MAX_FILE_BYTES + 1} \\
        --filter-print-omitted "$new" --not --all | head -n 1)
    test -z "$large" && return
    file=$(git rev-list --objects "$new" --not --all | sed -n "s/^${{large#?}} //p")
    size=$(($(git cat-file -s "${{large#?}}") >> 20)).00
    refuse "error: File $file is $size MB; this exceeds GitHub's file size limit of 100.00 MB" \\
        "error: GH001: Large files detected. You may want to try Git Large File Storage."
}}
# Those that no other branch has with the same content. The default branch vouches for itself.
unknown_workflows() {{
    pushed=$(git ls-tree -r "$new" -- .github/workflows)
    test -z "$pushed" && return
    known=$(git for-each-ref --format='%(refname)' refs/heads | while read -r branch; do
        test "$branch" = "$ref" && test "$branch" != "$DEFAULT_REF" && continue
        git ls-tree -r "$branch" -- .github/workflows
    done | sort -u)
    printf '%s\\n' "$pushed" | grep -vxF -e "$known" | cut -f 2
}}
deleted_workflows() {{
    git log -c --full-history --no-renames --diff-filter=D --format= --name-only \\
        "$new" --not --all -- .github/workflows
}}
check_workflows() {{
    file=$( (unknown_workflows; deleted_workflows) | grep -m 1 .) || return 0
    what="create or update workflow \\`$file\\`"
    refuse "refusing to allow a GitHub App to $what without \\`workflows\\` permission"
}}
test -n "$REFUSAL" && refuse "$REFUSAL"
while read -r _ new ref; do
    test "$new" = {NO_COMMIT} && continue
    check_sizes
    test -z "$NO_WORKFLOWS" || check_workflows
done
"""
_COMMAND = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) ([^\0\n]+)")


def install_guard(store: Store) -> None:
    (_hooks(store) / "update").unlink(missing_ok=True)  # where an older hub kept it
    hook = _hooks(store) / "pre-receive"
    write_atomically(hook, _GUARD.encode())
    hook.chmod(0o755)


def _hooks(store: Store) -> Path:
    return store.folder / "hooks"


@dataclass(frozen=True)
class GitHttp:
    store: Store

    def routes(self) -> list[Route]:
        """The routes of git's protocol. As on GitHub, a repository's URL may leave out `.git`."""
        return [
            Route(f"{url}/{action}", partial(self.respond, action), methods=["GET", "POST"])
            for url in ("/{owner}/{repo}.git", "/{owner}/{repo}")
            for action in ("info/refs", FETCH, PUSH)
        ]

    async def respond(self, action: str, request: Request) -> Response:
        try:
            return await run_in_threadpool(self._respond, action, request, await request.body())
        except Refusal as refusal:
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
            return PlainTextResponse(str(refusal), refusal.status, challenge)

    def _respond(self, action: str, request: Request, body: bytes) -> Response:
        service = request.query_params.get("service") if action == "info/refs" else action
        if service not in (FETCH, PUSH):
            raise not_found()
        with self.store.lock:
            if is_unreplicated(self.store, token := _token(request)):
                raise Refusal(404, "Repository not found.")
            actor = authenticate(self.store, token)
            visit = Visit.begin(self.store, actor, "{owner}/{repo}".format(**request.path_params))
            _check_access(visit, service)
        if request.headers.get("content-encoding") == "gzip":
            body = gzip.decompress(body)
        moves, pack = _read_push(body) if action == PUSH else ([], b"")
        with self.store.lock:
            guard = _guard_for(visit, moves, pack)
        # Outside the lock: a transfer may be slow, and git guards its own refs.
        response = _run_backend(visit, request, action, body, guard)
        self._announce(visit, moves, bytes(response.body))
        return response

    def _announce(self, visit: Visit, moves: list[Move], report: bytes) -> None:
        done = [move for move in moves if f"ok {move.ref}\n".encode() in report]
        if public := [move for move in done if move.is_public]:
            with self.store.changing():
                for move in public:
                    pushes.moved(visit, move)


def _token(request: Request) -> str | None:
    header = request.headers.get("authorization")
    if header is None:
        return None
    try:
        return base64.b64decode(header.partition(" ")[2]).decode().partition(":")[2]
    except ValueError as error:
        raise Refusal(401, "Bad credentials") from error


def _check_access(visit: Visit, service: str) -> None:
    if visit.can_write("contents") if service == PUSH else visit.can_read("contents"):
        return
    if not visit.actor.login:
        raise Refusal(401, "No anonymous write access.")
    raise Refusal(403, f"Permission to {visit.repo.full_name}.git denied to {visit.actor.login}.")


def _guard_for(visit: Visit, moves: list[Move], pack: bytes) -> dict[str, str]:
    """The hook's environment."""
    return {
        "NO_WORKFLOWS": "" if visit.can_write("workflows") else "1",
        "DEFAULT_REF": HEADS + visit.repo.default_branch,
        "REFUSAL": "\n".join(why for move in moves if (why := _refusal(visit, move, pack))),
    }


def _refusal(visit: Visit, move: Move, pack: bytes) -> str | None:
    if push_rules.rules_for(visit, move):
        with visit.bare.quarantine(pack) as objects:
            violations = dict.fromkeys(push_rules.against_push(visit, move, objects))
        if violations:
            heading = f"error: GH013: Repository rule violations found for {move.ref}."
            return "\n- ".join([heading, *violations])
    may_time_out = move.after != NO_COMMIT and not visit.can_write("workflows")
    if may_time_out and visit.faults and visit.faults.strikes("refused_push"):
        return TIMED_OUT
    return None


def _run_backend(
    visit: Visit, request: Request, action: str, body: bytes, guard: dict[str, str]
) -> Response:
    git = visit.bare.git
    settings = _SETTINGS | {"core.hooksPath": str(_hooks(visit.store))}
    env = guard | {
        "GIT_PROJECT_ROOT": str(git.path.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{git.path.name}/{action}",
        "QUERY_STRING": request.url.query,
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": visit.actor.login,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "CONTENT_LENGTH": str(len(body)),
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    output = git.run("http-backend", stdin=body, env=env, check=False).stdout
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(content, int(headers.pop("Status", "200").split()[0]), headers)


def _read_push(push: bytes) -> tuple[list[Move], bytes]:
    """A push is one length-prefixed `old new ref` line a ref, then `0000`, then its pack."""
    moves, start = [], 0
    while re.fullmatch(rb"(?!0000)[0-9a-f]{4}", prefix := push[start : start + 4]):
        end = start + int(prefix, 16)
        if command := _COMMAND.match(push, start + 4, end):
            before, after, ref = (part.decode(errors="replace") for part in command.groups())
            moves.append(Move(ref, before, after))
        start = end
    return moves, push[start + 4 :]
