"""What has been reported on a commit: statuses, and the check runs of Apps and of Actions."""

from bot.hub import check_events
from bot.hub.access import Visit
from bot.hub.bare import Commit
from bot.hub.refusals import Refusal, check_text, invalid
from bot.hub.state import CheckReport, CheckRun, Status

MAX_STATUS_DESCRIPTION = 140
Check = Status | CheckRun


def add_status(
    visit: Visit, commit: str, state: str, context: str, description: str | None, url: str | None
) -> Status:
    visit.need_write("statuses", hidden=True)
    found = _commit(visit, commit)
    check_text("Status", "description", description, MAX_STATUS_DESCRIPTION, needed=False)
    status = Status(
        id=visit.store.new_id(),
        commit=commit,
        state=state,
        context=context,
        description=description,
        target_url=url,
        created=visit.stamp(),
    )
    visit.repo.statuses.append(status)
    check_events.announce_status(visit, found, status)
    return status


def add_run(visit: Visit, report: CheckReport) -> CheckRun:
    if not visit.actor.grant:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    visit.need_write("checks")
    commit = _commit(visit, report.head_sha)
    if report.status == "completed" and not report.conclusion:
        raise invalid("CheckRun", "conclusion", "conclusion is required when status is completed")
    check = CheckRun(
        id=visit.store.new_id(),
        commit=report.head_sha,
        name=report.name,
        created=visit.stamp(),
        # One that a run's token makes may land in a stale suite, so nobody can rely on it.
        counts=visit.actor.run is None,
        status="completed" if report.conclusion else report.status,
        conclusion=report.conclusion,
        output=report.output,
        details_url=report.details_url,
    )
    visit.repo.check_runs.append(check)
    check_events.announce_suite_if_complete(visit, commit)
    return check


def _commit(visit: Visit, sha: str) -> Commit:
    if commit := visit.bare.commit(sha):
        return commit
    raise Refusal(422, f"No commit found for SHA: {sha}")


def on_commit(visit: Visit, commit: str) -> list[Check]:
    """A commit's checks: the latest for each context, for each App and name, and for each run."""
    statuses = {it.context.lower(): it for it in visit.repo.statuses if it.commit == commit}
    runs = {
        it.run_id or (it.created.by, it.name): it
        for it in visit.repo.check_runs
        if it.commit == commit
    }
    return [*statuses.values(), *runs.values()]


def counted(visit: Visit, commit: str) -> list[Check]:
    """The checks that a pull request shows, and that can satisfy a rule."""
    return [it for it in on_commit(visit, commit) if isinstance(it, Status) or it.counts]


def is_named(check: Check, name: str) -> bool:
    return (
        check.context.lower() == name.lower() if isinstance(check, Status) else check.name == name
    )


def outcome(check: Check) -> str:
    result = check.state if isinstance(check, Status) else check.conclusion or "pending"
    if result in ("success", "skipped", "neutral"):
        return "passing"
    return "pending" if result == "pending" else "failing"
