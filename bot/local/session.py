"""One local run of one goal. All its state is in one folder, so starting it again resumes it."""

import fcntl
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path

from bot.clock import SystemClock
from bot.config import CONFIG_PATH
from bot.core.model.brief import Brief
from bot.core.model.events import RunResumed
from bot.core.model.progress import Progress, TaskState
from bot.core.model.waits import Reason
from bot.errors import BadInput, FactoryError
from bot.frozen import digest
from bot.git import Remote
from bot.github import store
from bot.hub.runner import ProcessRunner
from bot.hub.state import ACTIONS_BOT
from bot.local import memory
from bot.local.frontend import Frontend
from bot.local.hub import BRANCH, LocalHub, open_local_hub
from bot.local.ledger import LocalLedgerStore
from bot.local.next_steps import Delivery, delivery_of
from bot.local.page import STOPPED, Page
from bot.local.project import Project, contains, tip_of
from bot.local.records import Records
from bot.local.report import RunOutcome, RunReport, is_at_rest, outcome_of, tasks_of
from bot.local.runs import branches_of, folder_of_runs
from bot.local.variables import variables_for
from bot.local.watchdog import Watchdog
from bot.plans.files import as_release_1_read
from bot.tick import Factory
from bot.workspace.clone import Clone
from bot.workspace.history import copy_history
from bot.workspace.submodules import submodules_in

REPOSITORY = "local/project"
POLL = timedelta(seconds=0.1)
BETWEEN_LOOKS = timedelta(seconds=1)
PAUSE_FOR_A_LOOK = 15  # times as long as it took: each costs as much as a pass of a tick

_FILLERS = ("a", "an", "and", "as", "for", "how", "in", "of", "on", "that", "the", "to", "with")
_MAIN = f"refs/heads/{BRANCH}"


@dataclass(frozen=True)
class Ending:
    report: RunReport
    progress: Progress
    trouble: str | None  # what went wrong outside the goal
    delivery: Delivery | None  # None: nothing has landed


class Session:
    def __init__(self, project: Project, brief: Brief, frontend: Frontend, note: str = "") -> None:
        """`note` stands at the top of `report.html`."""
        self._note = note
        self._project, self._brief, self._frontend = project, brief, frontend
        self._clock = SystemClock()
        self._id = _id_of(brief, project)
        self.folder = folder_of_runs(project) / self._id
        self.records = Records(self.folder)
        self._last_seen: Progress | None = None

    @contextmanager
    def open(self) -> Iterator[LocalHub]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise BadInput(
                    f"The same run is under way already. Follow it in {self.records.progress}"
                ) from error
            with open_local_hub(self.folder, REPOSITORY, self._clock) as local:
                yield local

    def run(self, local: LocalHub, environ: Mapping[str, str]) -> Ending:
        """Go on until nothing can move. `environ` is what the workflow runs get."""
        with tempfile.TemporaryDirectory(prefix="factory-run-") as scratch:
            factory = Factory.connect(
                api_url=local.url,
                server_url=local.url,
                repository=local.repository,
                token=lambda: local.token,
                folder=Path(scratch),
                clock=self._clock,
                store=LocalLedgerStore(local.git_dir),
            )
            page = Page(self._brief, local, self.records.evidence, self._note)
            try:
                progress, trouble = self._drive(local, factory, environ, page)
            except BaseException:
                if last := self._last_seen:
                    self.records.save(last, page.html(last, STOPPED))
                raise
            finally:
                branch = self._deliver(local)
            scenarios = factory.store.load().ledger.memory.scenarios
        report = RunReport(
            outcome=outcome_of(progress.status),
            result_branch=branch,
            cost_usd=round(progress.status.cost_usd, 6),
            github_requests=local.hub.requests_by(ACTIONS_BOT),
            workflow_runs=len(local.hub.runs(local.repository)),
            tasks=tasks_of(progress),
            report=str(self.records.report),
        )
        delivery = delivery_of(self._project, branch, progress)
        self.records.save(progress, page.html(progress, report.outcome, delivery, trouble))
        if any(task.state is TaskState.MERGED for task in progress.status.tasks):
            memory.keep(self._project, progress.memory, scenarios, branch)
        if report.outcome is RunOutcome.DONE:
            self.records.done.touch()
        return Ending(report, progress, trouble, delivery)

    def _drive(
        self, local: LocalHub, factory: Factory, environ: Mapping[str, str], page: Page
    ) -> tuple[Progress, str | None]:
        if not self.records.done.exists():
            self._bring_in_head(local)
        self._deliver(local)
        # No runner starts before this is recorded, or the label alone would take the goal up.
        number = factory.submit(self._brief, self._id, memory=memory.recall(self._project))
        factory.record(RunResumed())

        look = partial(self._look, factory, number, page)
        if self.records.done.exists():
            with self._frontend.live():
                return look(), None
        comments = self._frontend.prepared(look().status)
        variables = variables_for(self._project, local.git_dir, self.records.evidence)
        with local.runner({**environ, **variables}) as runner:
            while True:
                for issue, comment in comments:
                    factory.client.write("POST", f"/issues/{issue}/comments", body=comment)
                with self._frontend.live():
                    progress, trouble = self._follow(local, runner, look)
                if _is_up_for_final_review(progress):
                    factory.client.write("PUT", f"/pulls/{progress.status.pull_request}/merge")
                    comments = []
                elif trouble or not (comments := self._frontend.ask(progress.status)):
                    return progress, trouble

    def _look(self, factory: Factory, goal: int, page: Page) -> Progress:
        """Bring the records and the terminal up to date."""
        progress = factory.progress(goal)
        if progress is None:
            raise FactoryError(f"The goal is lost. To start afresh, delete {self.folder}")
        self.records.save(progress, page.html(progress))
        if self._last_seen is None:
            self._frontend.say(f"To follow the run, open {self.records.report}")
        self._last_seen = progress
        if not _is_up_for_final_review(progress):
            self._frontend.show(progress)
        return progress

    def _follow(
        self, local: LocalHub, runner: ProcessRunner, look: Callable[[], Progress]
    ) -> tuple[Progress, str | None]:
        watchdog = Watchdog(local)
        if runner.idle:
            local.wake()  # even a goal at rest may have writes left over from a crash
        seen, progress, was_idle = _tips(local), look(), False
        stale, next_look = False, self._clock.now()
        while True:
            idle = runner.idle  # read first, so that what follows sees all that the runs did
            tips = _tips(local)
            if tips.main != seen.main:
                self._deliver(local)
            if tips != seen:
                watchdog.saw_progress()
            if tips != seen or (idle and not was_idle):
                stale = True
            if stale and (idle or self._clock.now() >= next_look):
                began, progress, stale = self._clock.now(), look(), False
                took = self._clock.now() - began
                next_look = began + min(
                    max(BETWEEN_LOOKS, PAUSE_FOR_A_LOOK * took), 5 * BETWEEN_LOOKS
                )
            seen, was_idle = tips, idle
            if idle:
                if is_at_rest(progress.status) or watchdog.trouble:
                    return progress, watchdog.trouble
                watchdog.wake_if_due(progress.status, self._clock.now())
            self._clock.sleep(POLL)

    def _bring_in_head(self, local: LocalHub) -> None:
        """Start from the user's commit, or take in what they have committed since."""
        head, main = self._project.head, tip_of(local.git_dir, _MAIN)
        if head is None:
            self._start_from_nothing(local)
            return
        copy_history(local.git_dir, self._project.git_dir, head)
        self._name_absent_submodules(head)
        if main and contains(local.git_dir, main, head):
            return
        if main and not contains(local.git_dir, head, main):
            clone = Clone(local.git_dir.path, Remote(str(self._project.git_dir.path)))
            related = local.git_dir.run("merge-base", main, head, check=False).text
            merge = clone.merge(main, head) if related else None
            if merge is None or not merge.clean:
                self._frontend.warn(
                    "Your newer commits do not merge cleanly with what has landed, so the run "
                    "goes on without them. To use them, merge the result branch into yours."
                )
                return
            head = clone.commit(merge.tree, (main, head), f"Merge commit {head[:12]}")
        local.git_dir.run("update-ref", _MAIN, head, main or "")
        if main:
            self._frontend.say("Your newer commits are now part of the run.")

    def _name_absent_submodules(self, head: str) -> None:
        source = self._project.source()
        for submodule in submodules_in(self._project.git_dir, head):
            if not source.of(submodule).on_disk(submodule.commit):
                self._frontend.warn(
                    f"The submodule {submodule.path} is not in your clone, and stays empty unless "
                    "it can be fetched without a login. To be sure of it, run "
                    "`git submodule update --init --recursive`."
                )

    def _start_from_nothing(self, local: LocalHub) -> None:
        """Commit the config from the disk, for a project that has no commit to read it from."""
        git, config, main = (
            local.git_dir,
            self._project.root / CONFIG_PATH,
            tip_of(local.git_dir, _MAIN),
        )
        with tempfile.TemporaryDirectory() as folder:
            run = partial(git.run, env={"GIT_INDEX_FILE": f"{folder}/index"})
            run("read-tree", main or "--empty")
            if config.is_file():
                blob = run("hash-object", "-w", "--stdin", stdin=config.read_bytes()).text
                run("update-index", "--add", "--cacheinfo", f"100644,{blob},{CONFIG_PATH}")
            tree = run("write-tree").text
        if not main or tree != git.run("rev-parse", f"{main}^{{tree}}").text:
            parent = ("-p", main) if main else ()
            message = "Configure the factory" if main else "Start the project"
            git.run("update-ref", _MAIN, git.run("commit-tree", *parent, "-m", message, tree).text)

    @cached_property
    def _branch_name(self) -> str:
        """A run keeps the name that it began with."""
        words = re.findall(r"[a-z0-9]{1,20}", self._brief.title.lower())
        telling = [word for word in words if word not in _FILLERS][:4]
        earlier = branches_of(self._project, self._id)
        return (
            earlier[0]
            if earlier and earlier[0].endswith(self._id[:6])
            else "-".join(["factory", *telling, self._id[:6]])
        )

    def _deliver(self, local: LocalHub) -> str:
        landed = tip_of(local.git_dir, _MAIN) or self._project.head
        assert landed
        return self._project.receive(local.git_dir, landed, self._branch_name)


def _is_up_for_final_review(progress: Progress) -> bool:
    """A local run does not wait for that, because the result branch is what its user reviews."""
    wait = progress.status.wait
    return wait is not None and wait.reason is Reason.FINAL_REVIEW


def _id_of(brief: Brief, project: Project) -> str:
    """Release 1 kept less of a plan file, and so had another id for the same run."""
    plans = as_release_1_read(brief.plan) if brief.plan else []
    ids = [digest(brief), *(digest(brief.model_copy(update={"plan": it})) for it in plans)]
    return next((it for it in ids if (folder_of_runs(project) / it).is_dir()), ids[0])


@dataclass(frozen=True)
class _Tips:
    ledger: str | None
    main: str | None


def _tips(local: LocalHub) -> _Tips:
    return _Tips(local.bare.tip(store.REF), local.bare.tip(_MAIN))
