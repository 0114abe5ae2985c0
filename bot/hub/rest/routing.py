"""What all REST operations share: parameters, request bodies and pages."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import ValidationError
from starlette.requests import Request

from bot.frozen import Frozen, problems_in
from bot.hub import uploads
from bot.hub.access import Actor, Visit
from bot.hub.api import Answer
from bot.hub.refusals import DOCUMENTATION, Json, Refusal, not_implemented
from bot.hub.state import Issue
from bot.hub.store import Store

API_VERSION = "2026-03-10"
OLD_API_VERSION = "2022-11-28"  # what a request without the header gets
MAX_PAGE = 100


class Paged(Frozen):
    page: int = 1
    per_page: int = 30


class IssueOrder(Paged):
    state: Literal["open", "closed", "all"] = "open"
    sort: Literal["created", "updated"] = "created"
    direction: Literal["asc", "desc"] = "desc"

    def select(self, issues: Sequence[Issue]) -> list[Issue]:
        chosen = [issue for issue in issues if self.state in (issue.state, "all")]
        if self.sort == "updated":
            chosen.sort(key=lambda issue: issue.updated_at)
        return chosen if self.direction == "asc" else chosen[::-1]


@dataclass(frozen=True)
class Call:
    store: Store
    actor: Actor
    request: Request
    content: Any
    api_version: str

    @cached_property
    def visit(self) -> Visit:
        name = "{owner}/{repo}".format(**self.request.path_params)
        return Visit.begin(self.store, self.actor, name)

    def text(self, name: str) -> str:
        return str(self.request.path_params[name])

    def number(self, name: str = "number") -> int:
        return int(self.request.path_params[name])

    @property
    def issue(self) -> Issue:
        return self.visit.issue(self.number())

    def body[Shape: Frozen](self, shape: type[Shape]) -> Shape:
        return _read(shape, {} if self.content is None else self.content)

    def with_html(self, shown: Json) -> Answer:
        return Answer(uploads.with_html(self.store, self.request, shown))

    def query[Shape: Frozen](self, shape: type[Shape]) -> Shape:
        return _read(shape, dict(self.request.query_params))

    def page[Item](
        self, items: Sequence[Item], view: Callable[[Item], Json], paged: Paged | None = None
    ) -> Answer:
        paged = paged or self.query(Paged)
        number, size = max(paged.page, 1), min(max(paged.per_page, 1), MAX_PAGE)
        last = math.ceil(len(items) / size)
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": last} if number < last else {}
        link = ", ".join(
            f'<{self.request.url.include_query_params(page=page)}>; rel="{relation}"'
            for relation, page in pages.items()
        )
        shown = [view(item) for item in items[(number - 1) * size : number * size]]
        return Answer(shown, headers={"Link": link} if link else {})

    def counted_page[Item](
        self,
        key: str,
        items: Sequence[Item],
        view: Callable[[Item], Json],
        paged: Paged | None = None,
    ) -> Answer:
        page = self.page(items, view, paged)
        return replace(page, body={"total_count": len(items), key: page.body})


def _read[Shape: Frozen](shape: type[Shape], given: object) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        # Ignoring a parameter that GitHub acts on would be a silent difference.
        if unknown := [e["loc"][-1] for e in error.errors() if e["type"] == "extra_forbidden"]:
            raise not_implemented(f"the parameter {unknown[0]}") from error
        raise Refusal(422, "Invalid request.\n\n" + "\n".join(problems_in(error))) from error


Respond = Callable[[Call], Answer]
Signer = Literal["token", "app", "nobody"]  # whose credentials an operation takes


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    respond: Respond
    signer: Signer

    def __call__(self, store: Store, actor: Actor, request: Request, body: Any) -> Answer:
        version = request.headers.get("x-github-api-version", OLD_API_VERSION)
        if version not in (API_VERSION, OLD_API_VERSION):
            known = f'"{API_VERSION}" (most recent) and "{OLD_API_VERSION}"'
            why = f'"{version}" is not a supported version. These are supported: {known}.'
            raise Refusal(400, "Bad Request", why)
        writes = self.method != "GET"
        if writes and not actor.login and self.signer != "nobody":
            raise Refusal(401, "Requires authentication")
        if (actor.app is not None) != (self.signer == "app"):
            raise Refusal(401, "Bad credentials")
        if moved := _redirect(store, request):
            return moved
        answer = self.respond(Call(store, actor, request, body, version))
        if writes:
            store.save()
        return answer


def _redirect(store: Store, request: Request) -> Answer | None:
    """From a name that the repository no longer has."""
    if "repo" not in request.path_params:
        return None
    asked = "{owner}/{repo}".format(**request.path_params).lower()
    if (key := store.key(asked)) == asked:
        return None
    below = request.scope["raw_path"].decode().split("/")[4:]
    path = "/".join(["/repos", store.state.repositories[key].full_name, *below])
    query = request.scope["query_string"].decode()
    url = store.url + path + (f"?{query}" if query else "")
    body = {"message": "Moved Permanently", "url": url, "documentation_url": DOCUMENTATION}
    return Answer(body, 301 if request.method == "GET" else 307, {"Location": url})


class Routes:
    def __init__(self, prefix: str = "/repos/{owner}/{repo}") -> None:
        self._prefix = prefix
        self.operations: list[Operation] = []

    def __call__(
        self, method: str, path: str, signer: Signer = "token"
    ) -> Callable[[Respond], Respond]:
        def register(respond: Respond) -> Respond:
            self.operations.append(Operation(method, self._prefix + path, respond, signer))
            return respond

        return register
