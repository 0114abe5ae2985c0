"""GitHub's ways of saying no."""

from collections.abc import Iterable, Sequence
from typing import Any

Json = dict[str, Any]

DOCUMENTATION = "https://docs.github.com/rest"
MAX_TITLE = 256
MAX_BODY = 65_536


class Refusal(Exception):
    """Raised before anything is changed, so a refused request leaves no trace."""

    def __init__(self, status: int, message: str, errors: Sequence[Json | str] | None = None):
        super().__init__(message)
        self.status = status
        self.headers: dict[str, str] = {}
        self.body: Json = {
            "message": message,
            "documentation_url": DOCUMENTATION,
            "status": str(status),
        }
        if errors:
            self.body["errors"] = errors


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def not_implemented(what: str) -> Refusal:
    return Refusal(404, f"Not Found: the hub does not implement {what}")


def invalid(resource: str, field: str, message: str) -> Refusal:
    error = {"resource": resource, "field": field, "code": "custom", "message": message}
    return Refusal(422, "Validation Failed", [error])


def refuse_violations(violations: Iterable[str], status: int = 405) -> None:
    if found := dict.fromkeys(violations):
        raise Refusal(status, "\n\n".join(["Repository rule violations found", *found, ""]))


def check_text(resource: str, field: str, text: str | None, limit: int, *, needed: bool) -> None:
    if needed and not (text or "").strip():
        raise invalid(resource, field, f"{field} can't be blank")
    if text and len(text) > limit:
        raise invalid(resource, field, f"{field} is too long (maximum is {limit} characters)")
