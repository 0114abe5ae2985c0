"""Read the goals that a pass has to see, with their pull requests, at a cost that does not grow
with those that only wait."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bot.core.model.goal import Goal
from bot.core.model.snapshot import Comment, GoalIssue
from bot.github import queries
from bot.github.batches import Part, Unanswered, answered
from bot.github.nodes import (
    GoalNode,
    GoalStamp,
    Labelled,
    PeoplesPullNode,
    PullRequestNode,
    PullStamp,
)
from bot.github.reading import Reader, watched_pull_requests

MAX_NEW_A_PASS = 20


def parts_for(number: int, goal: Goal | None, pull_requests: Iterable[int]) -> list[Part]:
    if goal and goal.is_on_a_pull_request:
        return [queries.peoples_pull_request(number)]
    tasks = max(len(goal.tasks), len(goal.plan.stories) if goal.plan else 0) if goal else 0
    return [queries.goal(number, tasks), *map(queries.pull_request, pull_requests)]


def stamps_for(goal: Goal) -> list[Part]:
    pulls = map(queries.pull_request_stamp, watched_pull_requests(goal))
    return [queries.goal_stamp(goal.number), *pulls]


def has_stirred(goal: Goal, answers: Mapping[str, Any], reader: Reader) -> bool:
    """Whether a resting goal may have changed, by the answers to `stamps_for`."""
    own, *pulls = (answers[part.alias] for part in stamps_for(goal))
    if not all(it and not isinstance(it, Unanswered) for it in (own, *pulls)):
        return True
    issue, stamps = GoalStamp.model_validate(own), list(map(PullStamp.model_validate, pulls))
    field = queries.select_issue(goal.number)
    tasks = queries.whole(reader.client, queries.TASK_STAMPS, issue.sub_issues, field)
    return reader.fingerprints.of(goal, issue, tasks, stamps) != goal.resting_on


def newly_labelled(
    labelled: Iterable[Labelled], known: Collection[int], reader: Reader
) -> list[int]:
    """The oldest first. The rest are for the next pass."""
    new = {
        node.number: labelling.at
        for node in labelled
        if node.number not in known and (labelling := reader.labelling(node)) and labelling.writer
    }
    return sorted(new, key=lambda number: (new[number], number))[:MAX_NEW_A_PASS]


@dataclass
class Goals:
    """What has been read. A goal that cannot be is set aside, and stops no other."""

    issues: dict[int, GoalIssue] = field(default_factory=dict)
    pulls: dict[int, PullRequestNode] = field(default_factory=dict)
    unreadable: dict[int, str] = field(default_factory=dict)

    def add(
        self,
        number: int,
        record: Goal | None,
        pull_requests: Iterable[int],
        answers: Mapping[str, Any],
        reader: Reader,
    ) -> None:
        """From the answers to `parts_for`."""
        try:
            pulls = {
                n: PullRequestNode.model_validate(node)
                for n in pull_requests
                if (node := answered(answers[f"pull{n}"]))
            }
            node = answered(answers[f"goal{number}"])
            if node and record and record.is_on_a_pull_request:
                self.issues[number] = reader.peoples_pull_request(
                    PeoplesPullNode.model_validate(node), record
                )
            elif node:
                self.issues[number] = reader.goal(GoalNode.model_validate(node), pulls, record)
            self.pulls |= pulls
        except ValueError as error:
            self.unreadable[number] = str(error)

    def add_comments(self, by_goal: Mapping[int, list[Comment]]) -> None:
        for number, comments in by_goal.items():
            if issue := self.issues.get(number):
                every = sorted([*issue.comments, *comments], key=lambda it: it.at)
                self.issues[number] = replace(issue, comments=tuple(every))
