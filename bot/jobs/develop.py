"""The develop job: the dev agent works on a task's branch, and what it leaves is pushed."""

from dataclasses import dataclass, replace

from bot.agents.dev import AGENT_SECONDS, dev_prompt, implement
from bot.agents.engines import Outcome, Report
from bot.config import Config
from bot.core.model.brief import Question
from bot.core.model.checks import Blame
from bot.core.model.jobs.base import TooEarly
from bot.core.model.jobs.develop import Developed, DevelopSpec, Needless
from bot.core.model.results import Asked, Attempt, CarriedOver, Cause, Failed
from bot.core.model.verdict import Feedback
from bot.errors import FactoryError, NotSetUp, OutOfBudget, Unavailable
from bot.images import Image
from bot.jobs import candidates
from bot.jobs.context import JobContext
from bot.jobs.conventions import Conventions
from bot.jobs.delivery import Delivery
from bot.jobs.ground import NoGround
from bot.jobs.lessons import applying
from bot.jobs.pushing import NotPushed, OwnBranch
from bot.jobs.screening import Screened, account_of, screen, without_large
from bot.jobs.set_up import set_up_room
from bot.jobs.starting_point import Start, point_of, starting_point
from bot.scan.logs import excerpt, sounds_like_an_outage
from bot.scan.pull_template import filled_in, without_comments
from bot.scan.titles import TYPES, is_conventional
from bot.workspace.baseline import Baseline
from bot.workspace.clone import FilesTooLarge
from bot.workspace.room import Room
from bot.workspace.tree import Tree
from bot.workspace.work import Work, work_since

MAX_LOGS = 4  # a matrix can fail in the same way dozens of times
_OUTAGE_AGAIN = "The log shows an outage of some service, so the agent was not run again."
_REFUSED = (
    "Part of the work cannot be committed; the rest is saved. If the task can do without that "
    "part, finish without it. If not, only a person can add it, so ask."
)


@dataclass(frozen=True)
class _Job:
    spec: DevelopSpec
    context: JobContext
    branch: OwnBranch
    conventions: Conventions
    start: Start


def develop(spec: DevelopSpec, context: JobContext) -> Attempt | TooEarly | Needless:
    try:
        return _develop(spec, context)
    except NoGround as reason:
        return TooEarly(why=str(reason))


def _develop(spec: DevelopSpec, context: JobContext) -> Attempt | Needless:
    clone, branch = context.clone, OwnBranch.of_task(context, spec.branch, spec)
    tip, base = clone.fetch_with_base(spec.branch, spec.base_branch)
    conventions = Conventions(context.config, clone, base)
    kept = spec.unpushed if spec.unpushed and clone.obtain(spec.unpushed.commit) else None
    if kept and spec.only_pushes:
        job = _Job(spec, context, branch, conventions, point_of(kept, clone, base))
        work = Screened(clone.tree_of(kept.commit), spec.left_out, False, kept.workflow_patch)
        ending = Report(Outcome.FINISHED, kept.summary, kept.replies, kept.title, kept.template)
        return _hand_in(job, work, ending)
    if spec.build_on and not branch.may_be_rewritten:
        raise NoGround("a rule bars the force push that would take their work off its branch")
    job = _Job(spec, context, branch, conventions, starting_point(spec, branch, tip, base, kept))
    _check_the_rules(job)
    if spec.revert and not (tip or kept or job.start.conflicts):
        return _hand_in_the_revert(job)
    with_logs = _with_ci_logs(spec, context)
    has_guidance = spec.requests or any(it.is_a_persons for it in spec.decisions)
    if tip and _is_an_outage_again(with_logs.feedback) and not (kept or has_guidance):
        return Developed(head=tip, summary=_OUTAGE_AGAIN)
    return _hand_in(job, *_run_the_agent(job, with_logs))


def _hand_in_the_revert(job: _Job) -> Attempt | Needless:
    """Git has done it all, so no agent is needed."""
    clone, start = job.context.clone, job.start
    if start.draft.tree == clone.tree_of(start.base):
        return Needless(why="That work is gone already.")
    work = screen(clone, clone.tree_of(start.base), Work(start.draft.tree, {}), {})
    return _hand_in(
        job, work, Report(Outcome.FINISHED, "Reverted those commits, with no conflict.")
    )


def _is_an_outage_again(feedback: Feedback | None) -> bool:
    if not (feedback and feedback.by_ci and feedback.is_repeat and feedback.merge_check):
        return False
    return all(sounds_like_an_outage(run.log) for run in feedback.merge_check.runs)


def _check_the_rules(job: _Job) -> None:
    """Before the agent is paid. Of its commit's message, only the subject is known so far."""
    subjects = [_title(job)]
    if _wants_a_title(job):
        subject = subjects[0].partition(": ")[2]
        subjects += [f"{it}{scope}: {subject}" for it in TYPES for scope in ("", "(scope)")]
    drafts = [replace(job.start.draft, subject=it) for it in subjects]
    job.branch.check_rules(drafts, is_new=job.start.tip is None)


def _run_the_agent(job: _Job, spec: DevelopSpec) -> tuple[Screened, Report | FactoryError]:
    """Its work, and its report or the error that cut it short."""
    context, start = job.context, job.start
    engine, images = context.engine(job.spec.engine), context.images(spec.attachments)
    if spec.lessons:
        files = Tree(context.clone.git_dir, start.commit).paths
        spec = spec.model_copy(update={"lessons": applying(spec.lessons, files, spec.files)})
    with set_up_room(
        context,
        start.commit,
        spec.environment,
        is_base=start.commit == start.base,
        branch=spec.branch,
        programs=engine.programs,
    ) as ready:
        if spec.build_on and ready.failed_setup:
            raise NoGround(f"`{ready.failed_setup.command}` fails on their work")
        baseline = Baseline.take(ready.worktree, spec.leftovers)
        prompt = dev_prompt(
            _with_missing_submodules(spec, ready.worktree.missing_submodules),
            resumed=start.tip is not None or start.has_unpushed_work,
            conflicts=start.conflicts,
            landed=start.landed,
            failed_setup=ready.failed_setup,
            output_folders=baseline.output_folders,
            is_replayed=start.is_replayed,
            has_new_blockers=start.has_new_blockers,
            images=_put_in(ready.room, images),
            wants_a_title=_wants_a_title(job),
            template=job.conventions.template,
        )
        ending: Report | FactoryError
        try:
            ending = implement(spec, prompt, engine, ready.room, context.gateway)
        except (NotSetUp, OutOfBudget, Unavailable) as error:
            ending = error
        return screen(context.clone, start.draft.tree, work_since(baseline), spec.left_out), ending


def _put_in(room: Room, images: tuple[Image, ...]) -> dict[str, str]:
    """Their paths in the room, by name."""
    paths = {}
    for number, image in enumerate(images, 1):
        file = room.shared_folder / f"image-{number}.{image.media_type.removeprefix('image/')}"
        with file.open("xb") as new:  # `setup` has run, and may have left a link by that name
            new.write(image.content)
        paths[image.name] = room.inside(file)
    return paths


def _hand_in(job: _Job, work: Screened, ending: Report | FactoryError) -> Attempt:
    spec, start = job.spec, job.start
    try:
        result = _conclude(job, work, ending)
    except FilesTooLarge as refusal:
        work = without_large(job.context.clone, start.draft.tree, work, refusal.paths)
        result = _conclude(job, work, ending)
    unpushed = result.unpushed
    if spec.unpushed and not unpushed:
        is_still_wanted = start.has_unpushed_work and spec.branch not in job.context.clone.pushed
        if not is_still_wanted:
            job.branch.clear_aside()
        # The ledger keeps it through an error. As finished work, it would start jobs for free.
        if is_still_wanted or isinstance(ending, FactoryError):
            unpushed = spec.unpushed.model_copy(update={"meets": None})
    if isinstance(ending, FactoryError) and not unpushed:
        raise ending
    return result.model_copy(
        update={
            "unpushed": unpushed,
            "started_from": job.branch.based_on or (None if start.tip else start.draft.based_on),
            "left_out": None if work.left_out == spec.left_out else work.left_out,
        }
    )


def _conclude(job: _Job, work: Screened, report: Report | FactoryError) -> Attempt:
    if isinstance(report, FactoryError):
        return _cut_short(job, work, report)
    if report.outcome is not Outcome.FINISHED:
        return _keep_unfinished(job, work, _why_unfinished(report, work))
    if (tip := job.start.tip) and _leaves_it_to_a_person(job, work):
        return _developed(job, tip, work, report).model_copy(update={"template": "", "paths": None})
    if marked := _leftover_markers(job, work):
        return _bounce(f"The agent left conflict markers in {', '.join(marked)}.", work)
    if work.refused:
        return _keep_unfinished(job, work, _bounce(_REFUSED, work))
    if work.workflow_patch:
        for_a_person = Failed(cause=Cause.WORKFLOW_FILE, detail=work.workflow_patch)
        return _keep_unfinished(job, work, for_a_person, report)
    return _deliver(job, work, report)


def _with_missing_submodules(spec: DevelopSpec, paths: tuple[str, ...]) -> DevelopSpec:
    if not paths:
        return spec
    feedback = spec.feedback or Feedback()
    missing = f"These submodules could not be fetched, and are empty: {', '.join(paths)}."
    feedback = feedback.model_copy(update={"note": _paragraphs(feedback.note, missing)})
    return spec.model_copy(update={"feedback": feedback})


def _with_ci_logs(spec: DevelopSpec, context: JobContext) -> DevelopSpec:
    if not (spec.feedback and (merge_check := spec.feedback.merge_check)):
        return spec
    runs = tuple(
        run.model_copy(update={"log": context.ci_log(run.ci_job)}) if run.ci_job else run
        for run in merge_check.runs[:MAX_LOGS]
    )
    feedback = spec.feedback.model_copy(
        update={"merge_check": merge_check.model_copy(update={"runs": runs})}
    )
    return (
        spec.model_copy(update={"feedback": feedback})
        if runs != merge_check.runs[:MAX_LOGS]
        else spec
    )


def _leaves_it_to_a_person(job: _Job, work: Screened) -> bool:
    """Whether the agent has changed nothing for a failure of CI, which may not be the code's."""
    feedback = job.spec.feedback
    if not (feedback and feedback.by_ci):
        return False
    if feedback.merge_check and feedback.merge_check.blame is Blame.BASE_TOO:
        return False  # taking in today's base may be all that it needs
    return not (_has_news(job, work) or work.refused or work.workflow_patch)


def _has_news(job: _Job, work: Screened) -> bool:
    return work.tree != job.start.draft.tree or job.start.has_unpushed_work


def _deliver(job: _Job, work: Screened, report: Report) -> Developed | Failed:
    start, has_news = job.start, _has_news(job, work)
    if not has_news and _is_rejected(start.tip, job.spec.feedback, job.context.config):
        return _bounce("The agent changed nothing after its work was rejected.", work, report.text)
    is_a_merge = job.spec.fit_to and len(start.draft.parents) > 1
    if work.tree == job.context.clone.tree_of(start.ground) and not is_a_merge:
        return _bounce("The agent changed nothing.", work, report.text)
    if not (has_news or start.merged):
        return _developed(job, start.commit, work, report)
    delivery = _delivery(job, work, _title(job, work, report.title), _summary(work, report))
    try:
        result = _developed(job, delivery.push(), work, report)
    except NotPushed as refusal:
        return _not_pushed(job, delivery, refusal, work, report)
    if not delivery.is_carried_over:
        return result
    draft = delivery.draft
    paths = job.context.clone.changed_paths(draft.based_on, draft.tree)
    how = CarriedOver(has_new_tree=draft.tree != work.tree)
    return result.model_copy(update={"carried_over": how, "paths": paths})


def _keep_unfinished(
    job: _Job, work: Screened, result: Asked | Failed, finished: Report | None = None
) -> Asked | Failed:
    """Push what there is, for the next attempt or a person to build on."""
    is_worth_a_push = _has_news(job, work) or job.start.has_new_blockers
    if not is_worth_a_push or _leftover_markers(job, work):
        return result
    body = _paragraphs("Unfinished work.", account_of(work.left_out))
    delivery = _delivery(job, work, _title(job, work), body)
    try:
        delivery.push()
    except NotPushed as refusal:
        if finished:
            return _not_pushed(job, delivery, refusal, work, finished)
        return result.model_copy(update={"unpushed": delivery.keep()})
    return result


def _cut_short(job: _Job, work: Screened, error: FactoryError) -> Asked | Failed:
    match error:
        case OutOfBudget():
            cause = Cause.OUT_OF_BUDGET
        case Unavailable():
            cause = Cause.OUTAGE
        case _:
            cause = Cause.NOT_SET_UP
    return _keep_unfinished(job, work, Failed(cause=cause, detail=excerpt(str(error))))


def _delivery(job: _Job, work: Screened, subject: str, body: str) -> Delivery:
    draft = replace(
        job.start.draft, tree=work.tree, subject=subject, body=job.conventions.body(body)
    )
    return Delivery(job.branch, draft, job.start.tip, built_on=tuple(job.spec.build_on))


def _not_pushed(
    job: _Job, delivery: Delivery, refusal: NotPushed, work: Screened, report: Report
) -> Failed:
    """Finished work is kept with all that a later job needs to hand it in."""
    finished = {
        "meets": None if delivery.needs_the_agent else job.spec.orders,
        "summary": excerpt(report.text),
        "title": report.title,
        "template": report.description,
        "replies": report.replies,
        "workflow_patch": work.workflow_patch,
    }
    unpushed = delivery.keep().model_copy(update=finished)
    detail = _paragraphs(refusal.failure.detail, delivery.whereabouts)
    return Failed(cause=refusal.failure.cause, detail=detail, unpushed=unpushed)


def _developed(job: _Job, head: str, work: Screened, report: Report) -> Developed:
    spec, summary, title = job.spec, _summary(work, report), _title(job, work, report.title)
    template = job.conventions.template and (
        without_comments(report.description)
        or filled_in(job.conventions.template, summary, spec.number, spec.environment.checks)
    )
    return Developed(
        head=head,
        paths=job.context.clone.changed_paths(job.start.ground, head),
        summary=summary,
        title=None if title == spec.task.title else title,
        template=template,
        replies=report.replies,
    )


def _summary(work: Screened, report: Report) -> str:
    return _paragraphs(excerpt(report.text), account_of(work.left_out))


def _title(job: _Job, work: Screened | None = None, offered: str = "") -> str:
    """A pull request keeps its title, which a person may have given it."""
    if not _wants_a_title(job):
        return job.spec.title or job.conventions.title(job.spec.task.title)
    paths = job.context.clone.changed_paths(job.start.ground, work.tree) if work else ()
    return job.conventions.title(job.spec.task.title, paths, offered)


def _wants_a_title(job: _Job) -> bool:
    has_one = job.spec.title or is_conventional(job.spec.task.title)
    return job.conventions.has_conventional_titles and not has_one


def _leftover_markers(job: _Job, work: Screened) -> tuple[str, ...]:
    start = job.start
    return job.context.clone.leftover_markers(work.tree, start.merged) if start.conflicts else ()


def _is_rejected(tip: str | None, feedback: Feedback | None, config: Config) -> bool:
    """Whether QA or the checks turned down this very commit. A lost race is no verdict on it."""
    if feedback is None or (feedback.merge_check and feedback.merge_check.head != tip):
        return False
    if feedback.judgement and not feedback.judgement.approved:
        return True
    if feedback.fail_first and config.fail_first == "require":
        return True
    merge_check = feedback.merge_check
    return (
        merge_check is not None
        and merge_check.blame is Blame.PATCH
        and not candidates.passed(merge_check.runs)
    )


def _why_unfinished(report: Report, work: Screened) -> Asked | Failed:
    match report.outcome:
        case Outcome.ASKED:
            text = _paragraphs(report.text, account_of(work.left_out))
            return Asked(question=Question(text=text))
        case Outcome.OUT_OF_TIME:
            reason = f"The agent ran out of time ({AGENT_SECONDS // 60} min)."
            return _bounce(reason, work, report.text)
        case _:
            return _bounce("The agent failed.", work, report.text)


def _bounce(reason: str, work: Screened, log: str = "") -> Failed:
    """The next attempt reads this, and so does a person if there is none."""
    again = "Make this change to the workflow files again:" if work.workflow_patch else ""
    detail = _paragraphs(
        reason, account_of(work.left_out), excerpt(log), again, work.workflow_patch
    )
    return Failed(cause=Cause.BOUNCE, detail=detail)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
