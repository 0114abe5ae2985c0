"""Scripted results for every kind of job, with the pushes that go with them."""

from bot.core.model.brief import Advice, Decision, Question
from bot.core.model.checks import Blame, CheckResult, CheckRun, MergeCheck
from bot.core.model.environment import environment_id
from bot.core.model.jobs.accept import Accepted, RequirementVerdict
from bot.core.model.jobs.audit import Audited
from bot.core.model.jobs.base import TooEarly
from bot.core.model.jobs.consult import Advised, Answered
from bot.core.model.jobs.develop import Developed
from bot.core.model.jobs.learn import Learnt, NewLesson
from bot.core.model.jobs.listen import Heard, Reading
from bot.core.model.jobs.plan import Planned
from bot.core.model.jobs.prove import Proved
from bot.core.model.jobs.replay import Replayed
from bot.core.model.jobs.review import Reviewed
from bot.core.model.jobs.summarise import Summarised
from bot.core.model.jobs.sync import Synced
from bot.core.model.results import Asked, CarriedOver, Cause, Failed
from bot.core.model.verdict import Finding, Judgement
from bot.plans.model import Plan, Prd, Story
from tests.support.paper_github import changes, merged, paths_of

PROTECTED_FILE = "AGENTS.md"
TWISTS = range(8)  # 0 is success, and what the others mean depends on the kind of job

QUESTION = Asked(question=Question(text="UTC or local?"))
PRD = Prd(
    title="Clock",
    problem="No time",
    scope=(),
    non_goals=(),
    assumptions=(),
    requirements=("Tell the time",),
    architecture="One file",
    checks=("test",),
)


def result_of(github, spec, twist, fetched):
    """`fetched` is the branches as they were when the job began."""
    if spec.kind == "review":
        return _review(github, spec, twist, fetched[spec.base_branch])
    return _JOBS[spec.kind](github, spec, twist)


def _runs(passed):
    return (CheckRun(command="test", passed=passed),)


def _plan(github, spec, twist):
    if twist == 1:
        return QUESTION
    stories = (
        Story(id="a", title="A"),
        Story(id="b", title="B"),
        Story(id="c", title="C", depends_on=("a",)),
        Story(id="d", title="D", depends_on=("b", "c")),
        Story(id="e", title="E", depends_on=("d",)),
    )
    prd = PRD.model_copy(update={"checks": ()}) if twist == 2 else PRD
    return Planned(plan=Plan(title="Clock", stories=stories[: 1 if twist > 4 else 5]), prd=prd)


def _prove(github, spec, twist):
    commands = spec.environment
    if twist == 2 and "setup" in spec.changeable:
        commands = commands.model_copy(update={"setup": ("install",)})
    proof = CheckResult(
        tree=github.branches[spec.base_branch].tree,
        environment_id=environment_id(commands, github.config),
        runs=_runs(twist != 1),
    )
    return Proved(on_the_base=proof, environment=commands)


def _on_its_ground(github, spec):
    """The task's own changes, and the trees under them. Git tells the two apart by ancestry."""
    base, tip = github.branches[spec.base_branch].tree, github.branches.get(spec.branch)
    under = [base, *(github.commits[head].tree for head in spec.build_on)]
    borrowed = merged(*(github.commits[head].tree for head in spec.borrowed))
    return changes(tip.tree if tip else "") - changes(merged(borrowed, *under)), under


def _develop(github, spec, twist):
    if twist in (1, 2):
        return QUESTION
    if twist == 4 and spec.build_on:
        return TooEarly(why="they conflict")
    own, under = _on_its_ground(github, spec)
    own.add(f"{PROTECTED_FILE if twist == 3 else 'code'}@{next(github.ids)}:{spec.number}")
    return Developed(head=github.force_push(spec.branch, *under, *own).commit, paths=paths_of(own))


def _replay(github, spec, twist):
    old = github.branches[spec.branch]
    if old.commit != spec.head:
        return Failed(cause=Cause.CRASH, detail="The branch has moved.")
    if twist == 1:
        return Replayed(head=None, conflicts=("code",))
    if twist == 4 and spec.build_on:
        return TooEarly(why="they conflict")
    own, under = _on_its_ground(github, spec)
    new = github.force_push(spec.branch, *under, *own)
    how = CarriedOver(has_new_tree=new.tree != old.tree, has_new_blockers=twist == 2)
    return Replayed(head=new.commit, paths=paths_of(own), carried_over=how)


def _review(github, spec, twist, base):
    head = github.branches[spec.branch]
    if head.commit != spec.head:
        return Failed(cause=Cause.CRASH, detail="The branch has moved.")
    borrowed = changes(merged(*(github.commits[it].tree for it in spec.borrowed)))
    if purged := (changes(head.tree) & borrowed) - changes(base.tree):
        head = github.force_push(spec.branch, base.tree, *(changes(head.tree) - purged))
    id_ = environment_id(spec.environment, github.config)
    if twist == 1:
        merge_check = MergeCheck(
            base_tree=base.tree, head=head.commit, tree=None, conflicts=("code",)
        )
        return Reviewed(merge_check=merge_check, environment_id=id_)
    blame = dict(enumerate(Blame, 2)).get(twist)
    ahead = clashing = {}
    if spec.ahead and not purged:
        base = github.commits[spec.ahead.base]
        ahead, clashing = ({}, spec.ahead.heads) if blame or twist == 7 else (spec.ahead.heads, {})
    if spec.update and not ahead:
        head = github.push(spec.branch, base.tree)
    under = merged(base.tree, *(github.commits[it].tree for it in ahead.values()))
    tree = merged(under, head.tree)
    merge_check = MergeCheck(
        base_tree=under,
        base_commit=base.commit,
        ahead=tuple(ahead),
        head=head.commit,
        tree=tree,
        runs=_runs(not blame),
        blame=blame or Blame.PATCH,
        up_to_date=tree == head.tree,
    )
    own = sorted(changes(head.tree) - changes(base.tree))
    patch, judgement = " ".join(own) or "empty", None
    if merge_check.passed and github.config.has_qa_agent and patch != spec.approved_patch:
        findings = (Finding(problem="Wrong"),) * (twist == 6)
        judgement = Judgement(summary="Read", criteria=(), findings=findings)
    return Reviewed(
        merge_check=merge_check,
        environment_id=id_,
        patch=patch,
        judgement=judgement,
        paths=paths_of(own),
        clashes_with=tuple(clashing),
    )


def _consult(github, spec, twist):
    if spec.question is None:
        return Advised(advice=Advice(tried="A", keeps_failing="B", suggestion="C"))
    decision = Decision(question=spec.question, answer="UTC", by="PM")
    return QUESTION if twist > 2 else Answered(decision=decision, needless=twist == 1)


def _audit(github, spec, twist):
    id_ = environment_id(spec.environment, github.config)
    tree = f"tree of {spec.commit}"
    return Audited(checks=CheckResult(tree=tree, environment_id=id_, runs=_runs(not twist)))


def _sync(github, spec, twist):
    base, own = github.branches[spec.base_branch], github.branches.get(spec.branch)
    if own and twist > 3:
        trouble = MergeCheck(base_tree=own.tree, head=base.commit, tree=None, conflicts=("code",))
        return Synced(commit=base.commit, trouble=trouble)
    github.push(spec.branch, base.tree)
    return Synced(commit=base.commit)


def _summarise(github, spec, twist):
    return Summarised(architecture="More", tasks=tuple(it.number for it in spec.recent))


def _accept(github, spec, twist):
    outcome = "missing" if twist > 2 else "met"
    return Accepted(
        verdicts=(RequirementVerdict(requirement="Time", outcome=outcome, evidence=""),),
        runs=_runs(twist != 1),
        follow_ups=(Story(id="a", title="Mend"),) * (twist > 4 and spec.may_follow_up),
        summary=_summarise(github, spec.summary, twist),
    )


def _listen(github, spec, twist):
    reading = Reading(
        answer="UTC" * (twist == 1), is_a_wish=twist in (2, 3), holds_the_merge=twist in (3, 4)
    )
    return Heard(readings={it.key: reading for it in spec.remarks if twist != 5})


def _learn(github, spec, twist):
    return Learnt(new=(NewLesson(text="Use UTC.", source="ada"),) * (twist % 2))


_JOBS = {
    "listen": _listen,
    "learn": _learn,
    "plan": _plan,
    "prove": _prove,
    "develop": _develop,
    "replay": _replay,
    "consult": _consult,
    "audit": _audit,
    "sync": _sync,
    "summarise": _summarise,
    "accept": _accept,
}
