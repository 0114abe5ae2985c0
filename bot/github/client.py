"""Every call to GitHub's API."""

import functools
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from operator import attrgetter
from typing import Any

import httpx
from githubkit import GitHub
from githubkit.exception import (
    PrimaryRateLimitExceeded,
    RateLimitExceeded,
    RequestError,
    RequestFailed,
)
from githubkit.graphql import GraphQLResponse
from githubkit.graphql.models import GraphQLError
from githubkit.response import Response

from bot.clock import Clock
from bot.errors import FactoryError, Unavailable
from bot.git import wait_for_token_replication

API_VERSION = "2026-03-10"
TIMEOUT_SECONDS = 30
TRIES = 3
WRITE_PAUSE = timedelta(seconds=1)  # as GitHub asks
MAX_WAIT = timedelta(minutes=2)
SPARE_REQUESTS = 50  # of the hour's, kept to say that the rest are used up
_UNREADABLE_LINKS = {"subIssues", "blockedBy", "subIssue"}
_TIMEOUT_STATUSES = {HTTPStatus.REQUEST_TIMEOUT, 499}  # 499: a proxy closed the request
PLAN_LIMIT_MESSAGE = "Upgrade to GitHub"  # in the 403 for a feature that the account's plan lacks
_UNKNOWN_TOKEN_STATUSES = {HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND}
_RATE_LIMIT_TYPES = {"RATE_LIMITED", "RATE_LIMIT"}
_GRAPHQL_SERVER_ERROR = "Something went wrong while executing your query"

type Parser = Callable[[Response[Any]], Any]  # may raise `_MalformedResponse`


class Refusal(FactoryError):
    """GitHub understood the request and said no."""

    def __init__(self, status: int, message: str) -> None:
        code = "" if status == HTTPStatus.OK else f" {status}"  # GraphQL rejects with 200
        super().__init__(f"GitHub answered{code}: {message}")
        self.status = status


class RateLimited(Unavailable):
    """The write was not made. What it rests on may have changed by the time that it can be."""

    def __init__(self, wait: timedelta) -> None:
        super().__init__(f"GitHub limits our rate for {wait.total_seconds():.0f} seconds.")
        self.wait = wait


class QuotaUsedUp(RateLimited):
    """The hour's requests are, or its GraphQL points."""


class _MalformedResponse(Exception):
    """A 2xx response has an empty, truncated or otherwise unparsable body."""

    def __init__(self, response: Response[Any]) -> None:
        size = len(response.content)
        super().__init__(f"status {response.status_code} with an unparsable body of {size} bytes")


def _parse_json(response: Response[Any]) -> Any:
    if response.status_code == HTTPStatus.NO_CONTENT:
        return None
    try:
        return response.json()
    except ValueError as error:
        raise _MalformedResponse(response) from error


def _parse_optional_json(response: Response[Any]) -> Any:
    return _parse_json(response) if response.content else None


def _select_write_parser(request_body: Mapping[str, object]) -> Parser:
    """A write without a `request_body`, such as cancelling a run, has no result to return."""
    return _parse_json if request_body else _parse_optional_json


def _parse_page(response: Response[Any]) -> tuple[Any, str | None]:
    """Return the page's body and the URL of the next page."""
    return _parse_json(response), response.raw_response.links.get("next", {}).get("url")


class Api:
    """REST calls, with paths from the API's root."""

    def __init__(
        self,
        api_url: str,
        token: Callable[[], str] | None,
        clock: Clock,
        pause: timedelta = WRITE_PAUSE,
    ):
        self.clock = clock
        self._pause, self._next_write_at = pause, clock.now()
        self._token = token
        self._spares_only_until: datetime | None = None
        self._may_use_spares = False
        self._login: str | None = None
        self.root = api_url.rstrip("/")
        # githubkit's own retries repeat a POST after a 5xx, which can make an issue twice.
        self._github = GitHub(
            base_url=api_url,
            user_agent="app-factory",
            timeout=TIMEOUT_SECONDS,
            auto_retry=False,
            http_cache=False,
            ssl_verify=certificates(),
        )

    @contextmanager
    def session(self) -> Iterator[None]:
        """Keep the connection open from one call to the next."""
        with self._github:
            yield

    @contextmanager
    def spare_requests(self) -> Iterator[None]:
        before, self._may_use_spares = self._may_use_spares, True
        try:
            yield
        finally:
            self._may_use_spares = before

    def get(self, path: str, **params: str | int) -> Any:
        return self._send("GET", self._url(path), params=params, repeatable=True)

    def get_from_root(self, path: str) -> Any:
        return self._send("GET", path, repeatable=True)

    def html_of(self, path: str) -> str:
        """The body of an issue, a comment or a review, as its page shows it."""
        accept = "application/vnd.github.full+json"
        body = self._send("GET", self._url(path), repeatable=True, accept=accept)
        return body.get("body_html") or ""

    def text(self, path: str) -> str:
        return str(self._send("GET", self._url(path), parse=attrgetter("text"), repeatable=True))

    def list(self, path: str, **params: str | int) -> Iterator[Any]:
        """Every item of a list, fetched a page at a time as far as it is read."""
        for page in self.pages(path, **params):
            yield from page

    def pages(self, path: str, **params: str | int) -> Iterator[Any]:
        url: str | None = self._url(path)
        query: Mapping[str, str | int] | None = {"per_page": 100, **params}
        while url:
            page, url = self._send("GET", url, parse=_parse_page, params=query, repeatable=True)
            yield page
            query = None  # the next page's URL includes it

    def pace(self) -> None:
        """Wait until the next write may be sent."""
        if (early := self._next_write_at - self.clock.now()) > timedelta(0):
            self.clock.sleep(early)

    def write(self, method: str, path: str, **body: object) -> Any:
        return self._write(method, self._url(path), _select_write_parser(body), body)

    def _write(self, method: str, url: str, parse: Parser, body: Mapping[str, object]) -> Any:
        self.pace()
        self._next_write_at = self.clock.now() + self._pause
        return self._send(method, url, parse=parse, json=body or None, repeatable=False)

    def insist(self, method: str, path: str, **body: object) -> Any:
        """A write that does no harm if it is sent twice."""
        parse = _select_write_parser(body)
        return self._send(method, self._url(path), parse=parse, json=body or None, repeatable=True)

    def _url(self, path: str) -> str:
        return path

    def _send(
        self,
        method: str,
        url: str,
        *,
        repeatable: bool,
        parse: Parser = _parse_json,
        params: Mapping[str, str | int] | None = None,
        json: object = None,
        accept: str | None = None,
    ) -> Any:
        """Return the parsed response. Only a `repeatable` request is retried after a failure."""
        self._keep_the_spares()
        for attempt in range(1, TRIES + 1):
            is_last_attempt = not repeatable or attempt == TRIES
            try:
                return parse(self._request(method, url, params, json, accept))
            except RateLimited as limit:
                if is_last_attempt or isinstance(limit, QuotaUsedUp) or limit.wait > MAX_WAIT:
                    raise
                self.clock.sleep(limit.wait or timedelta(seconds=attempt))
            except (RequestError, _MalformedResponse) as error:
                if is_last_attempt:
                    reason = error.exc if isinstance(error, RequestError) else error
                    if isinstance(error, RequestFailed):
                        reason = f"status {error.response.status_code}"
                    raise Unavailable(f"GitHub failed on {method} {url}: {reason}") from error
                self.clock.sleep(timedelta(seconds=attempt))
        raise AssertionError("The last attempt returns or raises.")

    def _request(
        self,
        method: str,
        url: str,
        params: Mapping[str, str | int] | None,
        json: object,
        accept: str | None,
    ) -> Response[Any]:
        """Return a 2xx response. Raise `RateLimited`, `Refusal`, or `RequestError` if transient.

        A request that a new token fails to authorize has had no effect, so even a write is resent.
        """
        # Joined here, because httpx would parse the address three times to do it.
        address = self.root + url if url.startswith("/") else url
        while True:
            headers = {"X-GitHub-Api-Version": API_VERSION} | ({"Accept": accept} if accept else {})
            if self._token:
                headers["Authorization"] = f"Bearer {self._token()}"
            try:
                response: Response[Any] = self._github.request(
                    method, address, params=params, json=json, headers=headers
                )
            except PrimaryRateLimitExceeded as error:
                raise QuotaUsedUp(self._until_reset(error.response)) from error
            except RequestFailed as error:
                status = error.response.status_code
                if (wait := _rate_limit_wait(error)) is not None:
                    raise RateLimited(wait) from error
                if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _TIMEOUT_STATUSES:
                    raise
                message = _get_error_message(error.response)
                may_be_unknown_token = (
                    status in _UNKNOWN_TOKEN_STATUSES and PLAN_LIMIT_MESSAGE not in message
                )
                if not (may_be_unknown_token and wait_for_token_replication(self._token)):
                    raise Refusal(status, message) from error
            else:
                self._note_quota(response)
                return response

    def _note_quota(self, answer: Response[Any]) -> None:
        remaining = _remaining(answer)
        is_rest = answer.headers.get("x-ratelimit-resource") == "core"
        if is_rest and remaining is not None and remaining <= SPARE_REQUESTS:
            self._spares_only_until = self.clock.now() + self._until_reset(answer)

    def _keep_the_spares(self) -> None:
        until, now = self._spares_only_until, self.clock.now()
        if until and now < until and not self._may_use_spares:
            raise QuotaUsedUp(until - now)

    def _until_reset(self, answer: Response[Any]) -> timedelta:
        if seconds := answer.headers.get("retry-after"):
            return timedelta(seconds=int(seconds))
        if not (reset := answer.headers.get("x-ratelimit-reset")):
            return timedelta(minutes=1)
        wait = datetime.fromtimestamp(int(reset), UTC) - self.clock.now()
        return max(wait, timedelta(0)) + timedelta(seconds=1)


class Client(Api):
    """Calls about one repository, with paths below it."""

    def __init__(
        self,
        api_url: str,
        repository: str,
        token: Callable[[], str],
        clock: Clock,
        pause: timedelta = WRITE_PAUSE,
    ):
        super().__init__(api_url, token, clock, pause)
        self.repository = repository
        enterprise_host, enterprise, _ = api_url.rstrip("/").rpartition("/api/v3")
        self._graphql_url = f"{enterprise_host}/api/graphql" if enterprise else "/graphql"

    def query(self, query: str) -> Any:
        """Ask GraphQL about the repository. What it does not find inside comes back as null."""
        owner, name = self.repository.split("/")
        return self._graphql(query, {"owner": owner, "name": name}, "repository")

    def mutate(self, mutation: str, **variables: str) -> None:
        """GraphQL refuses with status 200 and a list of errors."""
        body = {"query": mutation, "variables": variables}
        errors = self._write("POST", self._graphql_url, self._parse_graphql, body).errors or []
        messages = " ".join(error.message for error in errors)
        if _GRAPHQL_SERVER_ERROR in messages:  # the mutation may have taken effect
            raise Unavailable(f"GitHub failed on a mutation: {messages}")
        if errors:
            raise Refusal(HTTPStatus.OK, messages)

    def viewer(self) -> str:
        """The login that the token acts as. REST does not tell a bot that."""
        return self._login or str(self._graphql("{ viewer { login } }", {}, "viewer")["login"])

    def _graphql(self, query: str, variables: Mapping[str, str], field: str) -> Any:
        body = {"query": query, "variables": variables}
        result = self._send(
            "POST", self._graphql_url, parse=self._parse_graphql, json=body, repeatable=True
        )
        data, errors = result.data or {}, result.errors or []
        if errors and not (data.get(field) and all(map(_only_hides_something, errors))):
            messages = " ".join(error.message for error in errors)
            raise Unavailable(f"GitHub could not answer a query: {messages}")
        if viewer := data.get("viewer"):  # other queries ask for it too, which saves a request
            self._login = viewer["login"]
        return data[field]

    def _parse_graphql(self, response: Response[Any]) -> GraphQLResponse:
        body = _parse_json(response)
        if not isinstance(body, dict) or not (body.get("data") or body.get("errors")):
            raise _MalformedResponse(response)
        try:
            result = GraphQLResponse.model_validate(body)
        except ValueError as error:
            raise _MalformedResponse(response) from error
        if any(error.type in _RATE_LIMIT_TYPES for error in result.errors or ()):
            raise QuotaUsedUp(self._until_reset(response))
        return result

    def _url(self, path: str) -> str:
        return f"/repos/{self.repository}{path}"


def _only_hides_something(error: GraphQLError) -> bool:
    """It is not there, or it is an issue of another repository that a link leads to."""
    fields = [step for step in error.path or () if isinstance(step, str) and step != "nodes"]
    is_a_link = bool(fields) and fields[-1] in _UNREADABLE_LINKS and error.path != fields
    return error.type == "NOT_FOUND" or (error.type == "FORBIDDEN" and is_a_link)


def _remaining(answer: Response[Any]) -> int | None:
    remaining = answer.headers.get("x-ratelimit-remaining")
    return None if remaining is None else int(remaining)


def _rate_limit_wait(error: RequestFailed) -> timedelta | None:
    if isinstance(error, RateLimitExceeded):
        return error.retry_after
    # A secondary limit can come with no header that says so.
    status = error.response.status_code
    if status == HTTPStatus.TOO_MANY_REQUESTS or (
        status == HTTPStatus.FORBIDDEN and "rate limit" in error.response.text
    ):
        return timedelta(minutes=1)
    return None


def _get_error_message(response: Response[Any]) -> str:
    """Join the body's `message`, `details.message` and `errors`, or fall back to its text."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if not isinstance(body, dict):
        return response.text[:200]
    errors = body.get("errors") or []
    if not isinstance(errors, list):  # a string, for an unknown API version
        errors = [errors]
    parts = (body, body.get("details"), *errors)
    messages = (part.get("message") if isinstance(part, dict) else part for part in parts)
    return "; ".join(str(message) for message in messages if message)


@functools.cache
def certificates() -> ssl.SSLContext:
    """Loading them takes longer than a call does, and githubkit would do it for each session."""
    return httpx.create_ssl_context()
