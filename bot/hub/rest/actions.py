"""Workflows, their dispatches and their runs."""

from functools import partial

from pydantic import Field

from bot.frozen import Frozen
from bot.hub import actions, job_logs, payloads, workflows
from bot.hub.api import Answer
from bot.hub.refusals import not_found
from bot.hub.rest.routing import API_VERSION, Call, Paged, Routes
from bot.hub.state import Run, Workflow

routes = Routes()


class Dispatch(Frozen):
    ref: str
    inputs: dict[str, str] = Field(default_factory=dict)


class RunFilter(Paged):
    status: str | None = None  # a status or a conclusion
    event: str | None = None
    branch: str | None = None
    head_sha: str | None = None

    def admits(self, run: Run) -> bool:
        return (
            self.status in (None, run.status, run.conclusion)
            and self.event in (None, run.event)
            and self.branch in (None, run.branch)
            and self.head_sha in (None, run.commit)
        )


@routes("GET", "/actions/workflows")
def list_workflows(call: Call) -> Answer:
    call.visit.need_read("actions")
    found = list(workflows.current(call.visit).values())
    return call.counted_page("workflows", found, partial(payloads.workflow, call.visit))


@routes("GET", "/actions/workflows/{workflow}")
def get_workflow(call: Call) -> Answer:
    call.visit.need_read("actions")
    return Answer(payloads.workflow(call.visit, _workflow(call)))


@routes("PUT", "/actions/workflows/{workflow}/enable")
def enable_workflow(call: Call) -> Answer:
    workflows.enable(call.visit, _workflow(call))
    return Answer(status=204)


@routes("PUT", "/actions/workflows/{workflow}/disable")
def disable_workflow(call: Call) -> Answer:
    workflows.disable(call.visit, _workflow(call))
    return Answer(status=204)


@routes("POST", "/actions/workflows/{workflow}/dispatches")
def dispatch_workflow(call: Call) -> Answer:
    workflow, wanted = _workflow(call), call.body(Dispatch)
    run = actions.dispatch(call.visit, workflow, wanted.ref, wanted.inputs)
    if call.api_version != API_VERSION:
        return Answer(status=204)
    shown = payloads.run(call.visit, run)
    return Answer(
        {"workflow_run_id": run.id, "run_url": shown["url"], "html_url": shown["html_url"]}
    )


@routes("GET", "/actions/runs")
def list_runs(call: Call) -> Answer:
    return _page_of_runs(call, actions.runs(call.visit))


@routes("GET", "/actions/workflows/{workflow}/runs")
def list_runs_of_workflow(call: Call) -> Answer:
    file = _workflow(call).file
    return _page_of_runs(call, [r for r in actions.runs(call.visit) if r.workflow.file == file])


@routes("GET", "/actions/runs/{id:int}")
def get_run(call: Call) -> Answer:
    call.visit.need_read("actions")
    return Answer(payloads.run(call.visit, _run(call)))


@routes("GET", "/actions/runs/{id:int}/jobs")
def list_jobs_of_run(call: Call) -> Answer:
    call.visit.need_read("actions")
    run = _run(call)
    jobs = actions.list_jobs(call.visit, run)
    return call.counted_page("jobs", jobs, partial(payloads.build_job, call.visit, run))


@routes("POST", "/actions/runs/{id:int}/cancel")
def cancel_run(call: Call) -> Answer:
    actions.cancel(call.visit, _run(call))
    return Answer({}, 202)


@routes("POST", "/actions/runs/{id:int}/rerun")
def rerun(call: Call) -> Answer:
    actions.rerun(call.visit, _run(call), only_failed=False)
    return Answer({}, 201)


@routes("POST", "/actions/runs/{id:int}/rerun-failed-jobs")
def rerun_failed_jobs(call: Call) -> Answer:
    actions.rerun(call.visit, _run(call), only_failed=True)
    return Answer({}, 201)


@routes("GET", "/actions/jobs/{id:int}/logs")
def get_job_log(call: Call) -> Answer:
    return Answer(status=302, headers={"Location": job_logs.link(call.visit, call.number("id"))})


def _workflow(call: Call) -> Workflow:
    return workflows.find(call.visit, call.text("workflow"))


def _run(call: Call) -> Run:
    run = call.visit.store.state.runs.get(call.number("id"))
    if run is None or run.repository != call.visit.repo.full_name:
        raise not_found()
    return run


def _page_of_runs(call: Call, runs: list[Run]) -> Answer:
    call.visit.need_read("actions")
    wanted = call.query(RunFilter)
    found = [run for run in call.visit.listed(reversed(runs)) if wanted.admits(run)]
    return call.counted_page("workflow_runs", found, partial(payloads.run, call.visit), wanted)
