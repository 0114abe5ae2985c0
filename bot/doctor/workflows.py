"""The factory's workflow files on the default branch."""

from collections.abc import Iterator, Mapping

from bot.config import Config
from bot.doctor.credentials import APP_UNKNOWN, USE_AN_APP
from bot.doctor.inspected_repo import InspectedRepo, find
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.doctor.workflow_file import TASK_BRANCH, InvalidFile, Job, WorkflowFile, matches
from bot.github.workflows import ALL, FOLDER, PERMISSIONS, RELAY, WAKE, WATCHDOG, WORK
from bot.scaffold.runner import SLIM_LABEL, SLIM_LIMITS
from bot.scaffold.work_access import WorkAccess
from bot.scan.ci_triggers import passes_over

RENEW = "Run `factory init --force` with the flags that you first gave it, and push what it writes."


def installed(inspected: InspectedRepo) -> Iterator[Note]:
    expected = (WAKE, WORK) if inspected.uses_server else ALL
    problems = [note for name in expected for note in _problems_of(inspected, name)]
    yield from problems
    if not problems:
        server = " Events are left to `factory serve`." if inspected.uses_server else ""
        yield passed(f"{', '.join(expected)} are on {inspected.branch} and in order.{server}")


def _problems_of(inspected: InspectedRepo, name: str) -> Iterator[Note]:
    file, path = inspected.workflow_files.get(name), f"{FOLDER}/{name}"
    if file is None:
        yield failed(
            f"{path} is not on {inspected.branch}.",
            f"Run `factory init`, and push what it writes to {inspected.branch}.",
        )
    elif isinstance(file, InvalidFile):
        yield failed(
            f"{path} is not a valid workflow: {file.why}",
            "Correct it, or run `factory init --force`.",
        )
    elif any(job.uses("work") and job.runs_on == SLIM_LABEL for job in file.jobs.values()):
        yield failed(
            f"{name} runs on {SLIM_LABEL}: {SLIM_LIMITS}.",
            "Run `factory init --force --runs-on ubuntu-latest`.",
        )
    elif (listed := find(inspected.client, f"/actions/workflows/{name}")) is None:
        yield unchecked(f"GitHub does not list {name} as a workflow yet.")
    elif listed["state"] != "active" and _must_be_on(inspected, name):
        yield failed(
            f"{name} is switched off ({listed['state']}).",
            f"gh workflow enable {name} --repo {inspected.gh_name}",
        )


def _must_be_on(inspected: InspectedRepo, name: str) -> bool:
    """The factory switches the watchdog off whenever it has nothing to watch."""
    return name != WATCHDOG or inspected.factory.store.load().ledger.watchdog_on


def up_to_date(inspected: InspectedRepo) -> Iterator[Note]:
    """Files that an earlier `init` wrote still work, but leave more to the schedule."""
    if not inspected.own_workflows:
        yield unchecked("The factory's workflows are missing.")
        return
    problems = [
        warning(f"{name} should be renewed: it lacks {' and '.join(lacks)}.", RENEW)
        for name, file in inspected.own_workflows.items()
        if not inspected.uses_server and (lacks := list(_lacks(name, file)))
    ]
    if WORK in inspected.own_workflows:
        problems += _not_passed_on(inspected)
    yield from problems or [passed("The workflows have all that this version would wake on.")]


def _lacks(name: str, file: WorkflowFile) -> Iterator[str]:
    if name == WAKE and not {"status", "check_suite"} <= file.on.keys():
        yield "the triggers for checks of other services"
    if name == RELAY:
        types = file.on["pull_request"].types if "pull_request" in file.on else []
        if not {"labeled", "unlabeled"} <= set(types):
            yield "the triggers for labels on pull requests"
    if name in (WAKE, WORK) and not any(it.needs and it.uses("tick") for it in file.jobs.values()):
        yield "the job that ticks after a failure"


def _not_passed_on(inspected: InspectedRepo) -> Iterator[Note]:
    """`init` writes what providers and registries need, but the config may have changed since."""
    file, text = inspected.own_workflows[WORK], inspected.workflow_texts[WORK]
    needed, optional = WorkAccess.of(inspected.config), WorkAccess.of(Config()).variables
    names = (*needed.secrets, *needed.variables, *needed.extras)
    lacks = [name for name in names if name not in optional and name not in text]
    lacks += [
        f"`{scope}: {level}`"
        for scope, level in needed.permissions.items()
        if not any(file.grants(job, scope, level) for job in file.jobs.values() if job.uses("work"))
    ]
    if lacks:
        yield warning(f"The config needs what {WORK} lacks: {', '.join(lacks)}.", RENEW)


def permissions(inspected: InspectedRepo) -> Iterator[Note]:
    if not inspected.own_workflows:
        yield unchecked("The factory's workflows are missing.")
        return
    problems = [note for name in inspected.own_workflows for note in _lacking(inspected, name)]
    yield from problems or [passed("The workflows declare the permissions that they need.")]


def _lacking(inspected: InspectedRepo, workflow: str) -> Iterator[Note]:
    file = inspected.own_workflows[workflow]
    # An App's token takes the place of the workflow's own, except in the relay.
    problem = failed if workflow == RELAY or inspected.has_app is False else warning
    for name, job in file.jobs.items():
        needs = _needs(workflow, job).items()
        if missing := [
            f"`{it}: {level}`" for it, level in needs if not file.grants(job, it, level)
        ]:
            yield problem(
                f"The job `{name}` of {workflow} gives GITHUB_TOKEN too few permissions.",
                f"Add to the job's `permissions`: {', '.join(missing)}",
            )


def _needs(workflow: str, job: Job) -> Mapping[str, str]:
    if job.uses("tick", "work"):
        return PERMISSIONS
    return {"actions": "write"} if workflow == RELAY else {}


def ci_wakes_the_factory(inspected: InspectedRepo) -> Iterator[Note]:
    wake = inspected.own_workflows.get(WAKE)
    if wake is None:
        yield unchecked(f"{WAKE} is missing or invalid.")
        return
    heard = wake.on["workflow_run"].workflows if "workflow_run" in wake.on else []
    if inspected.uses_server:
        yield passed("It is for `factory serve` to hear when CI ends.")
    elif not inspected.ci_workflows:
        yield passed("No workflow of the repository's own runs on pull requests.")
    elif unheard := [name for name in inspected.ci_workflows if not matches(name, heard)]:
        yield warning(
            f"The end of {', '.join(unheard)} does not wake the factory, so merges will be late.",
            f"{RENEW} Or add to `on.workflow_run.workflows` in {WAKE}.",
        )
    else:
        yield passed(f"The factory wakes at the end of {', '.join(inspected.ci_workflows)}.")


def ci_runs_for_the_factory(inspected: InspectedRepo) -> Iterator[Note]:
    problems = [note for name in inspected.their_workflows for note in _never_runs(inspected, name)]
    yield from problems or [passed("No CI that tests people's branches passes over the factory's.")]


def _never_runs(inspected: InspectedRepo, name: str) -> Iterator[Note]:
    text, base = inspected.workflow_texts[name], inspected.branch
    summary = f"{name} never runs on the factory's branches, so their work merges without it."
    if passes_over(text, TASK_BRANCH, base, pushes_start_ci=True):
        yield warning(summary, "Add `pull_request` to its `on`.")
    elif inspected.has_app or not passes_over(text, TASK_BRANCH, base, pushes_start_ci=False):
        return
    elif inspected.has_app is None:
        yield unchecked(f"{name} runs only on a push. {APP_UNKNOWN}")
    else:
        yield warning(
            f"{summary} A push with GITHUB_TOKEN starts no workflow.",
            f"Run {USE_AN_APP}. Or add `pull_request` to its `on`.",
        )
