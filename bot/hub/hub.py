"""`Hub`, the Python API that sets up, serves and inspects the stand-in for GitHub."""

import fcntl
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NoReturn, get_args

from starlette.applications import Starlette
from starlette.routing import Route

from bot.clock import Clock
from bot.errors import BadInput, FactoryError
from bot.git import GitDir
from bot.hub import (
    actions,
    apps,
    graph,
    issues,
    job_logs,
    manifests,
    merge_queue,
    payloads,
    pulls,
    rest,
    rules,
    uploads,
    webhooks,
    workflows,
)
from bot.hub.access import Actor, Visit
from bot.hub.api import Api, Observer
from bot.hub.bare import HEADS
from bot.hub.faults import Faults
from bot.hub.git_http import GitHttp, install_guard
from bot.hub.refusals import not_found
from bot.hub.state import (
    ACTIONS_BOT,
    ACTIONS_BOT_ID,
    ROLES,
    ActionsPolicy,
    App,
    CreationPolicy,
    Enforcement,
    Issue,
    MergeMethod,
    RepositoryState,
    Ruleset,
    Run,
    Workflow,
)
from bot.hub.store import Repository, Store
from bot.serving import serve_on_loopback

_NAME = r"(?!\.\.?(?:/|$))[\w.-]+"


class Hub:
    """Safe to use from any thread. A new hub on the same folder carries on from the last."""

    def __init__(self, state_dir: Path, clock: Clock) -> None:
        self.observers: list[Observer] = []
        self._store = Store(state_dir, clock)
        self._store.ensure_user(ACTIONS_BOT).id = ACTIONS_BOT_ID

    @contextmanager
    def serve(self, port: int = 0) -> Iterator[str]:
        store = self._store
        with (store.folder / "serving.lock").open("w") as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise BadInput(f"Another hub is using {store.folder}. Stop it first.") from error
            install_guard(store)
            with serve_on_loopback(self._app(), port) as url, webhooks.delivering(store):
                with store.changing():
                    store.url = url
                    self._conclude_interrupted_merges()
                yield url

    def _app(self) -> Starlette:
        api, git = Api(self._store, self.observers, graph.is_mutation), GitHttp(self._store)
        every_method = ["GET", "POST", "PUT", "PATCH", "DELETE"]
        routes = [
            Route("/graphql", api.endpoint(graph.answer), methods=["POST"]),
            *(Route(op.path, api.endpoint(op), methods=[op.method]) for op in rest.OPERATIONS),
            *manifests.routes(self._store),
            job_logs.route(self._store),
            uploads.route(self._store),
            *git.routes(),
            Route("/{anything:path}", api.endpoint(_nothing_here), methods=every_method),
        ]
        return Starlette(routes=routes)

    def _conclude_interrupted_merges(self) -> None:
        for repo in self._store.state.repositories.values():
            for issue, pull in repo.open_pulls():
                if pull.merging:
                    run = self._store.state.runs.get(pull.merging.run_id or 0)
                    actor = Actor.of_run(run) if run else Actor(pull.merging.made.by)
                    visit = Visit.begin(self._store, actor, repo.full_name)
                    pulls.conclude_merge(visit, issue, pull)

    def set_faults(self, faults: Faults | None) -> None:
        with self._store.lock:
            self._store.faults = faults
            for name in self._store.state.repositories:
                self._store.repository(name)  # so that the faults know where the branches are now

    def limit_queries(self, max_nodes: int | None) -> None:
        """Let a GraphQL query time out if it could return more nodes. None lifts the limit."""
        with self._store.lock:
            self._store.max_query_nodes = max_nodes

    def delay_mergeability(self, full_name: str, seconds: float) -> None:
        """Keep a pull request's merge state unknown this long after its head or base moves."""
        with self._store.changing():
            self._repository(full_name).state.mergeability_seconds = seconds

    def delay_label_lists(self, full_name: str, seconds: float) -> None:
        """Leave an issue out of GraphQL's `issues(labels:)` for `seconds` after it is labelled."""
        with self._store.changing():
            self._repository(full_name).state.label_lag_seconds = seconds

    def add_user(self, login: str) -> str:
        """Return the user's personal token, the same one each time."""
        if not re.fullmatch(_NAME, login):
            raise BadInput(f"{login!r} is not a valid login.")
        with self._store.changing():
            user = self._store.ensure_user(login)
            user.token = user.token or self._store.new_token("ghp")
            return user.token

    def add_repository(
        self,
        full_name: str,
        default_branch: str = "main",
        roles: Mapping[str, str] | None = None,
        merge_methods: Sequence[MergeMethod] = ("merge", "squash", "rebase"),
        actions_may_open_pulls: bool = True,
        reads_workflow_files: bool = True,
    ) -> Repository:
        """An empty public repository. If it exists, it keeps its content and takes the settings."""
        _check_name(full_name)
        roles = roles or {}
        if unknown := set(roles.values()) - set(ROLES):
            raise BadInput(f"{min(unknown)!r} is not a role. Use one of {', '.join(ROLES)}.")
        store = self._store
        with store.changing():
            git = GitDir.create(store.git_dir(full_name))
            git.run("symbolic-ref", "HEAD", HEADS + default_branch)
            new = RepositoryState(id=store.new_id(), full_name=full_name, created_at=store.now())
            repo = store.state.repositories.setdefault(store.key(full_name), new)
            repo.default_branch = default_branch
            repo.roles |= {repo.owner: "admin", **roles}
            repo.merge_methods = list(merge_methods)
            repo.actions_may_open_pulls = actions_may_open_pulls
            repo.reads_workflow_files = reads_workflow_files
            for login in repo.roles:
                store.ensure_user(login)
            return self._repository(full_name)

    def rename_repository(self, old: str, new: str) -> None:
        """The old name still leads to it, and no other repository can take that name."""
        _check_name(new)
        with self._store.changing():
            repo, holder = self._repository(old).state, self._store.repository(new)
            if not new.startswith(f"{repo.owner}/"):
                raise BadInput(f"{new} has another owner than {old}. The hub has no transfers.")
            if holder and holder.state is not repo:
                raise BadInput(f"The name {new} is taken.")
            self._store.rename(repo, new)

    def delete_issue(self, full_name: str, number: int) -> None:
        with self._store.changing():
            issues.delete(self._as_owner(full_name), self._issue(full_name, number))

    def hide_issue(self, full_name: str, number: int) -> None:
        """Make links to it lead nowhere for a bot, as if it were in a repository closed to it."""
        with self._store.changing():
            issue = self._issue(full_name, number)
            self._repository(full_name).state.hidden_issues.add(issue.number)

    def set_pull_requests(
        self, full_name: str, enabled: bool = True, creation_policy: CreationPolicy = "all"
    ) -> None:
        if creation_policy not in get_args(CreationPolicy):
            raise BadInput(f"{creation_policy!r} is not a policy. Use all or collaborators_only.")
        with self._store.changing():
            repo = self._repository(full_name).state
            repo.has_pull_requests, repo.pull_request_creation_policy = enabled, creation_policy

    def set_actions_policy(
        self,
        full_name: str,
        actors: Sequence[str] | None = None,
        events: Sequence[str] | None = None,
        enforcement: Enforcement = "active",
    ) -> None:
        """Let only these logins and events start workflows. With neither, there is no policy."""
        with self._store.changing():
            repo = self._repository(full_name).state
            policy = ActionsPolicy(
                id=self._store.new_id(), actors=actors, events=events, enforcement=enforcement
            )
            for login in actors or ():
                self._store.ensure_user(login)
            repo.actions_policy = None if actors is None and events is None else policy

    def set_rules(
        self,
        full_name: str,
        given: Sequence[Mapping[str, Any]],
        branches: str | None = None,
        bypass: Sequence[str] = (),
    ) -> None:
        """Replace the ruleset of the default branch, or that of the pattern `branches`.

        `bypass` has the logins of those who may push and merge in spite of it.
        """
        complete = [rules.complete(rule) for rule in given]
        with self._store.changing():
            repo = self._repository(full_name).state
            if branches is None:
                repo.rules, repo.bypass = complete, list(bypass)
            elif complete:
                repo.patterned_rulesets[branches] = Ruleset(
                    id=self._store.new_id(), branches=branches, rules=complete, bypass=bypass
                )
            else:
                repo.patterned_rulesets.pop(branches, None)

    def resolve_thread(self, full_name: str, first_comment_id: int) -> None:
        with self._store.changing():
            for _, pull in self._repository(full_name).state.pulls():
                if first_comment_id in pull.threads():
                    pull.resolved_threads.add(first_comment_id)
                    return
            raise BadInput(f"No thread of {full_name} begins with comment {first_comment_id}.")

    def upload(self, content: bytes) -> str:
        """Attach a file as a person does in the editor, and give its address."""
        return uploads.upload(self._store, content)

    def move_to_a_fork(self, full_name: str, number: int) -> None:
        """Have GraphQL say that a pull request comes from another repository."""
        with self._store.changing():
            self._as_owner(full_name).pull(number)[1].is_from_a_fork = True

    def advance_merge_queue(self, full_name: str, passed: bool = True) -> None:
        """Merge the first pull request of the queue, or eject it."""
        with self._store.changing():
            merge_queue.advance(self._store, self._repository(full_name).state.full_name, passed)

    def add_app(
        self,
        name: str,
        permissions: Mapping[str, str],
        events: Sequence[str] = (),
        webhook_url: str | None = None,
        owner: str = "owner",
    ) -> App:
        with self._store.changing():
            return apps.register(self._store, owner, name, permissions, events, webhook_url)

    def install_app(self, app: App, full_name: str) -> None:
        with self._store.changing():
            apps.install(self._store, app, self._repository(full_name).state)

    def set_secret(self, full_name: str, name: str, value: str) -> None:
        with self._store.changing():
            self._repository(full_name).state.secrets[name] = value

    def secrets(self, full_name: str) -> dict[str, str]:
        with self._store.lock:
            return dict(self._repository(full_name).state.secrets)

    def add_workflow(self, full_name: str, workflow: Workflow) -> None:
        with self._store.changing():
            repo = self._repository(full_name).state
            repo.workflows[workflow.file] = workflow
            repo.workflow_ids.setdefault(workflow.file, self._store.new_id())

    def is_enabled(self, full_name: str, file: str) -> bool:
        """False also if there is no such workflow."""
        with self._store.lock:
            visit = self._as_owner(full_name)
            workflow = workflows.current(visit).get(file)
            return workflow is not None and workflows.is_enabled(visit, workflow)

    def trigger(self, full_name: str, file: str) -> Run:
        """Queue a scheduled run now, even of a disabled workflow."""
        with self._store.changing():
            visit = self._as_owner(full_name)
            workflow = workflows.current(visit).get(file)
            if workflow is None or "schedule" not in workflow.on:
                raise BadInput(f"{full_name} has no workflow {file} that runs on a schedule.")
            payload = payloads.event(visit, None, {})
            return actions.queue(visit, workflow, "schedule", payload, actions.Place.default(visit))

    def issues(self, full_name: str) -> dict[int, Issue]:
        """A copy of its issues and pull requests as they are now, by number."""
        with self._store.lock:
            return deepcopy(self._repository(full_name).state.issues)

    def runs(self, full_name: str | None = None) -> list[Run]:
        """Oldest first, of one repository or of all. Each `Run` stays up to date."""
        with self._store.lock:
            runs = self._store.state.runs.values()
            if not full_name:
                return list(runs)
            key = self._store.key(full_name)
            return [run for run in runs if run.repository.lower() == key]

    def startable(self, full_name: str | None = None) -> list[Run]:
        """The queued runs that have a free runner and that no fault holds back, oldest first."""
        with self._store.lock:
            now = self._store.now()
            runs = (run for run in self.runs(full_name) if run.may_start(now))
            return [run for run in runs if actions.has_free_runner(self._store, run)]

    def limit_runners(self, full_name: str, label: str, runner_count: int) -> None:
        """Let at most `runner_count` runs with `label` in `runs_on` be in progress."""
        with self._store.changing():
            self._repository(full_name).state.runner_counts[label] = runner_count

    def start_run(self, run_id: int) -> dict[str, str]:
        """Mark a queued run as started, and return its environment."""
        with self._store.changing():
            if not self._store.url:
                raise FactoryError("A run can start only while the hub is served.")
            return actions.start(self._store, self._store.state.runs[run_id])

    def hold_for_deployment(self, run_id: int) -> None:
        """Make a queued or started run wait, as one does for an environment's reviewers."""
        with self._store.changing():
            actions.hold_for_deployment(self._store, self._store.state.runs[run_id])

    def hold_for_approval(self, run_id: int) -> None:
        """Make a queued run `action_required`, as GitHub does with a workflow that it suspects."""
        with self._store.changing():
            actions.hold_for_approval(self._store, self._store.state.runs[run_id])

    def queue_next_job(self, run_id: int) -> None:
        with self._store.changing():
            actions.queue_next_job(self._store, self._store.state.runs[run_id])

    def approve_run(self, run_id: int) -> None:
        """Queue a run that is `waiting` or, as its next attempt, one that is `action_required`."""
        with self._store.changing():
            actions.approve(self._store, self._store.state.runs[run_id])

    def finish_run(self, run_id: int, conclusion: str, log: str = "") -> None:
        with self._store.changing():
            actions.finish(self._store, self._store.state.runs[run_id], conclusion, log)

    def requests_by(self, login: str) -> int:
        with self._store.lock:
            return self._store.requests[login]

    def _as_owner(self, full_name: str) -> Visit:
        return Visit.begin(self._store, Actor(self._repository(full_name).state.owner), full_name)

    def _issue(self, full_name: str, number: int) -> Issue:
        issue = self._repository(full_name).state.issues.get(number)
        if issue is None or issue.pull:
            raise BadInput(f"{full_name} has no issue {number}.")
        return issue

    def _repository(self, full_name: str) -> Repository:
        repository = self._store.repository(full_name)
        if repository is None:
            raise BadInput(f"The hub has no repository {full_name}.")
        return repository


def _check_name(full_name: str) -> None:
    if not re.fullmatch(f"{_NAME}/{_NAME}", full_name):
        raise BadInput(f"{full_name!r} is not a repository name of the form owner/name.")


def _nothing_here(*_: object) -> NoReturn:
    raise not_found()
