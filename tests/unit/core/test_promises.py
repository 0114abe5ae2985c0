"""Whatever runners, people and time do, in any order, `decide` keeps the promises."""

import os
from dataclasses import replace
from datetime import timedelta

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from bot.config import Config
from bot.core.decide import decide
from bot.core.derive.budget import EPSILON_USD
from bot.core.derive.goal import status_of_goal, wait_of_goal
from bot.core.derive.task import wait_of_task
from bot.core.model.events import IdleRunner, JobFinished, RunnerArrived, WriteRefused
from bot.core.model.jobs.review import Reviewed
from bot.core.model.ledger import Ledger, Runner
from bot.core.model.outbox import Key
from bot.core.model.results import Cause, Failed
from bot.core.model.snapshot import GO_LABEL, CiState, Comment, IssueState, PeerReview
from bot.core.model.waits import Reason
from bot.core.model.writes import Merge, OpenPullRequest
from bot.core.update import budget
from bot.core.writes.wanted import writes_for
from bot.tick import MAX_PASSES
from tests.support.paper_github import MAIN, PaperGitHub, changes, merged, paths_of
from tests.support.paper_jobs import PROTECTED_FILE, TWISTS, result_of

SOAK = bool(os.environ.get("SOAK"))
CALL_USD = 0.4
MAX_MOVES = 300  # before a factory that nobody disturbs has come to rest

CONFIGS = st.builds(
    Config,
    approve_plan=st.sampled_from([False, False, True]),
    merge=st.sampled_from([Config().merge, "after-approval"]),
    land=st.sampled_from([Config().land, "goal-branch"]),
    review=st.sampled_from(["model", "checks"]),
    budget_usd=st.sampled_from([50.0, 50.0, 1.5]),
    max_parallel=st.sampled_from([4, 1, 2]),
    start_early=st.sampled_from([True, True, False]),
    busy_base=st.sampled_from(["ask", "ask", "merge-and-test"]),
    max_bounces=st.sampled_from([1, 3]),
)
ANY = st.integers(0, 11)  # picks one of whatever there is
COMMANDS = ["approve", "retry", "retry use UTC", "replan smaller", "skip", "pause", "resume"]
WORDS = st.sampled_from(["UTC", *(f"/factory {it}" for it in [*COMMANDS, "budget 60", "cancel"])])
VERDICTS = st.sampled_from(["APPROVED", "CHANGES_REQUESTED", "DISMISSED", "COMMENTED"])
CAUSES = [Cause.CRASH, Cause.OUTAGE, Cause.BOUNCE, Cause.NOT_SET_UP]
ENDINGS = st.sampled_from([*TWISTS, *CAUSES])
# What befalls the next tick: it dies after the order with that number, or GitHub refuses it.
MISHAPS = st.tuples(st.sampled_from(["dies", "dies", "refused"]), st.sampled_from([0, 1, 2, 3, 6]))


def pick(items, index):
    """A list of one, or of none."""
    items = list(items)
    return [items[index % len(items)]] if items else []


class Promises(RuleBasedStateMachine):
    @initialize(
        config=CONFIGS,
        goals=st.sampled_from([1, 1, 2]),
        head_start=st.integers(0, 20),
        set_up=st.sampled_from([0, 90]),
    )
    def label_goals(self, config, goals, head_start, set_up):
        self.set_up = timedelta(seconds=set_up)  # of each runner
        self.github, self.ledger = PaperGitHub(config), Ledger()
        self.running, self.spent, self.fetched = {}, {}, {}  # all by runner
        self.passed = set()  # the base tree, head and tree of each review that approved
        self.patches = {}  # by head
        self.rejected = set()  # heads whose last review, as the factory was told, said no
        self.approvals = []  # what writers approved: the issue and its head at that time
        self.mishap = self.rest = None
        for _ in range(goals):
            self.github.open_goal("ada")
        self.tick()
        self.go_well(head_start)

    # The factory

    def tick(self, *reports, warm=None):
        github, events, taken = self.github, list(reports), 0
        (mishap, moment), self.mishap, self.rest = self.mishap or (None, None), None, None
        github.now += timedelta(seconds=1)
        owner = f"tick-{next(github.ids)}"
        for number in range(MAX_PASSES):
            snapshot = github.snapshot(self.ledger, events, check_runs=not reports and not number)
            decision = decide(self.ledger, snapshot, events, github.now, owner, warm)
            self.ledger, events = decision.world.ledger, []
            self.check_pass(decision)
            if not decision.writes:
                self.rest = decision
                break
            for order in decision.writes:
                refused = taken == moment and mishap == "refused"
                events += filter(
                    None, [WriteRefused(order.write, "No") if refused else github.apply(order)]
                )
                if taken == moment and mishap == "dies":
                    assert self.ledger.watchdog_on, "nothing would come after this tick"
                    return
                taken += 1
        assert self.rest, f"no end to {[order.write.key for order in decision.writes]}"
        github.now += timedelta(seconds=1)

    def take_job(self, runner):
        if job := self.ledger.job_of(runner):
            self.running[runner], self.spent[runner] = job, 0
            self.fetched[runner] = dict(self.github.branches)
            if job.spec.kind == "develop" and job.spec.build_on:
                self.check_early_start(job)
        else:
            self.github.ended_runs.add(runner.run_id)

    def call_model(self, runner):
        spent, job = self.spent[runner], self.ledger.job_of(runner)
        had = max(spent, job.reserved_usd) if job else 0
        allowance = budget.reserve(self.ledger, runner, spent, self.github.config, self.github.now)
        if allowance > had:
            assert self.overdraft(self.ledger.goals[job.goal]) <= EPSILON_USD
        allowed = spent < allowance
        self.spent[runner] += CALL_USD * allowed
        return allowed

    def work(self, runner, spec, ending):
        if isinstance(ending, Cause):
            return Failed(cause=ending, detail="It went wrong.")
        if not self.ledger.job_of(runner):
            return Failed(cause=Cause.CRASH, detail="It was stopped.")
        if spec.costs_money(self.github.config) and not self.call_model(runner):
            return Failed(cause=Cause.OUT_OF_BUDGET, detail="")
        result = result_of(self.github, spec, ending, self.fetched[runner])
        if isinstance(result, Reviewed):
            self.patches[result.merge_check.head] = result.patch
            if result.approved:
                self.passed.add(
                    (result.merge_check.base_tree, result.merge_check.head, result.merge_check.tree)
                )
        return result

    def move(self):
        """The next thing that happens if all goes well. False if there is none."""
        if self.github.queued_runs:
            self.runner_arrives(0)
        elif self.running:
            self.job_ends(0, 0, warm=False)
        elif self.ledger.watchdog_on:
            if self.rest and self.rest.wake_at:
                self.github.now = max(self.github.now, self.rest.wake_at)
            self.tick()
        else:
            return False
        return True

    # Runners and time

    @rule(moves=st.integers(1, 8))
    def go_well(self, moves):
        for _ in range(moves):
            self.move()

    @rule(seconds=st.sampled_from([0, 50, 200, 2_000, 25_000]))
    def time_passes(self, seconds):
        self.github.now += timedelta(seconds=seconds)
        self.tick()

    @rule(mishap=MISHAPS, moves=st.integers(1, 3))
    def tick_goes_wrong(self, mishap, moves):
        for _ in range(moves):
            self.mishap = mishap
            self.move()

    @rule(which=ANY)
    def runner_arrives(self, which):
        for run_id in pick(self.github.queued_runs, which):
            runner = Runner(run_id=run_id, attempt=1)
            self.github.now += self.set_up
            self.tick(RunnerArrived(self.github.queued_runs.pop(run_id), runner))
            self.take_job(runner)

    @rule(which=ANY, calls=st.integers(1, 4))
    def job_spends(self, which, calls):
        for runner in pick(self.running, which) * calls:
            self.call_model(runner)

    @rule(which=ANY, ending=ENDINGS, warm=st.booleans())
    def job_ends(self, which, ending, warm):
        if not self.running:
            self.runner_arrives(which)
        for runner in pick(self.running, which):
            job = self.running.pop(runner)
            result = self.work(runner, job.spec, ending)
            offer = IdleRunner(runner, self.github.now + timedelta(hours=5)) if warm else None
            if isinstance(result, Reviewed) and self.ledger.job_of(runner):
                note = self.rejected.discard if result.approved else self.rejected.add
                note(result.merge_check.head)
            self.tick(JobFinished(job.id, runner, result, self.spent[runner]), warm=offer)
            self.take_job(runner)

    @rule(endings=st.lists(ENDINGS, min_size=2, max_size=5))
    def jobs_end(self, endings):
        for ending in endings:
            self.job_ends(0, ending, warm=True)

    @rule(which=ANY, after_its_work=st.booleans())
    def runner_dies(self, which, after_its_work):
        for runner in pick(self.running, which):
            job = self.running.pop(runner)
            if after_its_work:
                self.work(runner, job.spec, 0)
            self.github.ended_runs.add(runner.run_id)

    # People and their CI

    @rule(which=ANY)
    def someone_pushes(self, which):
        for branch in pick(self.github.branches, which):
            self.github.push(branch, f"theirs@{next(self.github.ids)}")
            self.tick()

    @rule(which=ANY, state=st.sampled_from([CiState.FAILED, *CiState]))
    def ci_reports(self, which, state):
        for branch in pick(reversed(self.github.branches.values()), which):
            self.github.set_ci(branch.commit, state)
            self.tick()

    @rule(which=ANY, words=WORDS, heard_at_once=st.booleans())
    def writer_says(self, which, words, heard_at_once):
        for place in pick([*self.github.issues, *self.github.pulls], which):
            self.say(place, words)
            if heard_at_once:
                self.tick()

    @rule(which=ANY)
    def writer_does_as_asked(self, which):
        goals = self.rest.world.goals if self.rest else []
        waits = [(goal.number, wait_of_goal(goal)) for goal in goals]
        waits += [(task.number, wait_of_task(task)) for goal in goals for task in goal.tasks]
        for number, wait in pick(((n, it) for n, it in waits if it and it.who), which):
            words = "/factory approve" if wait.wants_approval else "/factory retry"
            self.say(number, "UTC" if wait.wants_a_reply else words)
            self.tick()

    def say(self, place, words):
        self.github.say(place, "ada", words)
        about = self.github.comments[-1].about
        if words == "/factory approve":
            for number, parent in self.github.parents.items():
                branch = self.github.branches.get(f"factory/task-{number}")
                if branch and about in (number, parent):
                    self.approvals.append((number, branch.commit))

    @rule(which=ANY, verdict=VERDICTS)
    def writer_reviews(self, which, verdict):
        for number, pull in pick(self.github.pulls.items(), which):
            self.github.say(number, "bob", "Rename it", PeerReview(verdict, pull.head))
            if verdict == "APPROVED":
                self.approvals.append((self.github.comments[-1].about, pull.head))
            self.tick()

    @rule(which=ANY, state=st.sampled_from(IssueState))
    def writer_closes_or_reopens(self, which, state):
        for number in pick(reversed(self.github.issues), which):
            self.github.edit(number, state=state)
            self.tick()

    @rule(which=ANY, merges=st.booleans())
    def writer_ends_a_pull_request(self, which, merges):
        for number in pick((n for n, it in self.github.pulls.items() if it.state == "OPEN"), which):
            if merges:
                self.github.merge(number)
            else:
                self.github.edit_pull(number, state="CLOSED")
            self.tick()

    @rule(which=ANY, by=st.sampled_from(["ada", None]))
    def label_is_switched(self, which, by):
        for number in pick(self.ledger.goals, which):
            present = GO_LABEL not in self.github.issues[number].labels
            self.github.label(number, GO_LABEL, present=present, by=by)
            self.tick()

    @rule(which=ANY, words=WORDS, verdict=st.none() | VERDICTS)
    def a_stranger_changes_nothing(self, which, words, verdict):
        """Even if their words got this far, which `observe` sees to it that they do not."""
        now, quiet = self.github.now, self.github.snapshot(self.ledger)
        places = [(n, it.number) for n, goal in self.ledger.goals.items() for it in goal.with_tasks]
        for goal, place in pick(places, which):
            branch = self.github.branches.get(f"factory/task-{place}", self.github.branches[MAIN])
            said = {"text": words, "review": verdict and PeerReview(verdict, branch.commit)}
            remark = Comment(key="stranger", place=place, about=place, at=now, writer=None, **said)
            issue = replace(quiet.goals[goal], comments=(*quiet.goals[goal].comments, remark))
            noisy = replace(quiet, goals={**quiet.goals, goal: issue})
            without, with_it = (decide(self.ledger, it, [], now, "tick") for it in (quiet, noisy))
            if record := with_it.world.ledger.goals.get(goal):
                record.heard = [key for key in record.heard if key != remark.key]
            assert with_it.writes == without.writes
            assert with_it.world.ledger == without.world.ledger

    # The promises

    def check_pass(self, decision):
        ledger, now = self.ledger, self.github.now
        assert not decision.world.broken, "a rule raised, and its goal was set aside"
        places = [(job.issue, job.runs_beside) for job in ledger.jobs.values()]
        assert len(set(places)) == len(places)
        assert sum(not beside for _, beside in places) <= self.github.config.max_parallel
        claims = [g.outbox.claim_on(Key.merge(n)) for g in ledger.goals.values() for n in g.tasks]
        assert sum(it.deadline > now for it in claims if it) <= 1, "two merges at a time"
        for order in decision.writes:
            if isinstance(order.write, Merge):
                self.check_merge(order.write)
            if (
                isinstance(order.write, Merge | OpenPullRequest)
                and order.write.issue in self.github.parents
            ):
                self.check_own_changes(order.write)

    def check_early_start(self, job):
        github = self.github
        assert github.config.start_early
        assert self.depth_under(job.issue) <= 2
        for head, number in job.spec.build_on.items():
            assert head not in self.rejected
            own = [it for it in changes(github.commits[head].tree) if it.endswith(f":{number}")]
            if PROTECTED_FILE in paths_of(own):
                assert number in dict(self.approvals)

    def depth_under(self, number):
        tasks = self.ledger.goals[self.github.parents[number]].tasks
        blockers = self.github.blockers.get(number, ())
        return max(
            (1 + self.depth_under(it) for it in blockers if not tasks[it].ended_at), default=0
        )

    def check_own_changes(self, write):
        """Nothing of another task shows in its pull request, or lands through it."""
        branches, goal = self.github.branches, self.ledger.goals[write.goal]
        base = branches[goal.branch.name if goal.branch else MAIN]
        new = changes(branches[goal.tasks[write.issue].branch.name].tree) - changes(base.tree)
        assert {it.partition(":")[2] for it in new} <= {"", str(write.issue)}

    def check_merge(self, step):
        """By what happened, not by what the ledger says of it."""
        github, pull = self.github, self.github.pulls[step.pull_request]
        base = github.branches[pull.base_branch]
        head = github.branches[github.pull_branches[step.pull_request]]
        assert (step.base.commit, step.head) == (base.commit, head.commit)
        if (base.tree, head.commit, merged(base.tree, head.tree)) not in self.passed:
            assert github.config.busy_base == "merge-and-test"
            own = paths_of(self.patches[head.commit].split())
            tested_on = [changes(tree) for tree, it, _ in self.passed if it == head.commit]
            assert any(
                it <= changes(base.tree) and {*own}.isdisjoint(paths_of(changes(base.tree) - it))
                for it in tested_on
            )
        ci = github.ci.get(head.commit)
        assert not ci or ci.state in (CiState.PASSED, CiState.SKIPPED)
        assert github.issues[step.goal].state is github.issues[step.issue].state is IssueState.OPEN
        patch = self.patches[head.commit]
        if PROTECTED_FILE in patch or (github.config.merge, base.branch) == (
            "after-approval",
            MAIN,
        ):
            assert (step.issue, patch) in [(n, self.patches.get(it)) for n, it in self.approvals]

    @invariant()
    def deriving_and_writing_change_nothing(self):
        if self.rest:
            before = self.rest.world.ledger.model_dump_json()
            for goal in self.rest.world.goals:
                list(writes_for(goal, status_of_goal(goal)))
            assert self.rest.world.ledger.model_dump_json() == before
            assert Ledger.model_validate_json(before) == self.rest.world.ledger

    @invariant()
    def the_budget_holds(self):
        """Each job may go over by the call that it had begun."""
        for goal in self.ledger.goals.values():
            assert self.overdraft(goal) <= self.github.config.max_parallel * CALL_USD + EPSILON_USD

    def overdraft(self, goal):
        reserved = sum(
            it.reserved_usd for it in self.ledger.jobs.values() if it.goal == goal.number
        )
        return goal.spent_usd + reserved - (goal.budget_usd or self.github.config.budget_usd)

    @invariant()
    def no_job_waits_for_a_runner_that_is_not_there(self):
        jobs = self.ledger.jobs.values()
        assert not (jobs and all(job.awaits_a_free_runner for job in jobs))

    @invariant()
    def a_wake_up_is_coming_or_a_person_is_named(self):
        if not self.rest:
            assert self.ledger.watchdog_on
        elif self.rest.wake_at:
            assert self.rest.wake_at > self.rest.world.now
            assert self.ledger.watchdog_on
        else:
            for goal in self.rest.world.goals:
                assert waits_for_a_person(goal), status_of_goal(goal)

    def teardown(self):
        """A wake-up is worth nothing if it only ever leads to another."""
        if hasattr(self, "github"):
            self.mishap = None
            self.tick()
            assert any(not self.move() for _ in range(MAX_MOVES)), "it never comes to rest"
            self.a_wake_up_is_coming_or_a_person_is_named()


def waits_for_a_person(goal):
    def is_held(task):
        if (wait := wait_of_task(task)) and wait.who:
            return True
        return any(is_held(sibling) for _, sibling in task.unfinished_blockers())

    if (wait := wait_of_goal(goal)) and (wait.who or wait.reason is Reason.PAUSED):
        return True
    unfinished = [task for task in goal.tasks if not task.ending]
    return bool(unfinished) and all(map(is_held, unfinished))


TestPromises = Promises.TestCase
TestPromises.settings = settings(
    max_examples=300 if SOAK else 40,
    stateful_step_count=60 if SOAK else 30,
    derandomize=not SOAK,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
