"""Rules of the default branch that need a person, or under which nothing can land."""

from collections.abc import Iterator

from bot.doctor import pushes, required_checks, rules
from bot.doctor.inspected_repo import InspectedRepo
from bot.doctor.report import Note, failed, passed, warning
from bot.doctor.rules import BRANCHES, RULESETS, Rule
from bot.doctor.workflow_file import TASK_BRANCH

_HARMLESS = (
    "creation",
    "deletion",
    "branch_name_pattern",
    "non_fast_forward",
    "copilot_code_review",
)
_JUDGED_APART = ("required_linear_history", "required_signatures", *pushes.COMMIT_PATTERNS)


def rulesets(inspected: InspectedRepo) -> Iterator[Note]:
    found = rules.of_rulesets(inspected, inspected.branch)
    problems = [
        *_judge(inspected, found, RULESETS),
        *_merge_method(inspected, found, RULESETS),
        *pushes.refused_merges(inspected),
    ]
    yield from problems or [
        passed(f"No ruleset keeps the factory from merging to {inspected.branch}.")
    ]


def protection(inspected: InspectedRepo) -> Iterator[Note]:
    classic = rules.of_protection(inspected)
    problems = _judge(inspected, classic, BRANCHES)
    # Both kinds of rules hold at once. What rulesets do alone is said by their own check.
    others = rules.of_rulesets(inspected, inspected.branch)
    alone = list(_merge_method(inspected, others, BRANCHES))
    problems += (
        it for it in _merge_method(inspected, others + classic, BRANCHES) if it not in alone
    )
    if classic and any(rule.type == "merge_queue" for rule in others):
        problems += required_checks.outside_the_queue(inspected, rules.required_checks(classic))
    yield from problems or [passed(f"No classic protection of {inspected.branch} is in the way.")]


def _judge(inspected: InspectedRepo, found: list[Rule], place: str) -> list[Note]:
    notes = (note for rule in found for note in _notes(inspected, rule, found, place))
    return list(dict.fromkeys(notes))  # several rulesets can hold the same rule


def _notes(inspected: InspectedRepo, rule: Rule, found: list[Rule], place: str) -> Iterator[Note]:
    branch, parameters = inspected.branch, rule.parameters
    match rule.type:
        case "pull_request":
            if parameters.need_approval:
                yield warning(
                    f"Merging to {branch} needs an approval, which the factory cannot give.",
                    f"Approve each task when it asks, or require no approvals: {place}",
                )
        case "required_status_checks":
            for check in parameters.required_status_checks:
                yield from required_checks.never_met(inspected, check, place)
        case "merge_queue":
            yield from required_checks.merge_queue(inspected, rules.required_checks(found))
        case "update":
            yield failed(
                f"Updates of {branch} are restricted, and the factory merges nothing that GitHub "
                "calls blocked, even where it may bypass the rule.",
                f"{place}: untick “Restrict updates” or “Lock branch”.",
            )
        case "restrictions":
            summary = f"Only chosen people, teams and Apps may merge to {branch}."
            fix = f"Add the factory's App under “Restrict who can push”, or untick it: {place}"
            yield (warning if parameters.apps else failed)(summary, fix)
        case other if other not in _HARMLESS + _JUDGED_APART:
            yield warning(
                f"{branch} has the rule `{other}`, of which the factory takes no account.",
                f"If merges are refused, look at it under {place}",
            )


def _merge_method(inspected: InspectedRepo, found: list[Rule], place: str) -> Iterator[Note]:
    methods = _methods(inspected, found)
    fix = f"Allow squash merging both under Settings → General and under {place}"
    if not methods:
        yield failed(f"No merge method suits both the repository and {inspected.branch}.", fix)
    elif methods != {"rebase"}:
        return
    elif any(rule.type == "required_signatures" for rule in found):
        yield failed(
            f"{inspected.branch} takes only signed commits and rebase merges, which are unsigned.",
            fix,
        )
    elif any(it.type == "non_fast_forward" for it in rules.of_rulesets(inspected, TASK_BRANCH)):
        yield warning(
            "Force pushes are blocked, so the factory merges the base into a task's branch. GitHub "
            "may then refuse a rebase merge, which is the only method allowed.",
            fix,
        )


def _methods(inspected: InspectedRepo, found: list[Rule]) -> set[str]:
    repository = inspected.repository
    switches = {
        "merge": repository.allow_merge_commit,
        "squash": repository.allow_squash_merge,
        "rebase": repository.allow_rebase_merge,
    }
    methods = {method for method, on in switches.items() if on}
    for rule in found:
        methods &= set(rule.parameters.allowed_merge_methods)
        if rule.type == "required_linear_history":
            methods -= {"merge"}
    return methods
