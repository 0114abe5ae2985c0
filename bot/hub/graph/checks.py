"""The GraphQL types for what has been reported on a commit."""

from dataclasses import dataclass
from typing import Any

from bot.hub import payloads, state
from bot.hub.access import NOT_ACCESSIBLE, Visit
from bot.hub.checks import Check, outcome
from bot.hub.graph.paging import Connection, Problem, connection


class StatusContext:
    def __init__(self, status: state.Status) -> None:
        self.context = status.context
        self.state = status.state.upper()
        self.description = status.description
        self.created_at = payloads.timestamp(status.created.at)


class CheckRun:
    def __init__(self, visit: Visit, check: state.CheckRun) -> None:
        self.name = check.name
        self.status = check.status.upper()
        self.conclusion = check.conclusion.upper() if check.conclusion else None
        self.title = check.output.title if check.output else None
        self.summary = check.output.summary if check.output else None
        self.started_at = payloads.timestamp(check.created.at)
        job = f"{payloads.web_url(visit)}/actions/runs/{check.run_id}/job/{check.id}"
        self.details_url = job if check.run_id else check.details_url


@dataclass(frozen=True)
class StatusCheckRollup:
    visit: Visit
    checks: list[Check]

    def state(self) -> str:
        """A failure shows at once, while other checks still run."""
        outcomes = set(map(outcome, self.checks))
        if "failing" in outcomes:
            return "FAILURE"
        return "PENDING" if "pending" in outcomes else "SUCCESS"

    def contexts(self, **page: Any) -> Connection:
        return connection([self._node(check) for check in self.checks], **page)

    def _node(self, check: Check) -> StatusContext | CheckRun | Problem:
        """One that the token may not read becomes a null and an error."""
        if not self.visit.can_read("statuses" if isinstance(check, state.Status) else "checks"):
            return Problem("FORBIDDEN", NOT_ACCESSIBLE)
        return (
            StatusContext(check) if isinstance(check, state.Status) else CheckRun(self.visit, check)
        )


def rollup(visit: Visit, checks: list[Check]) -> StatusCheckRollup | None:
    return StatusCheckRollup(visit, checks) if checks else None
