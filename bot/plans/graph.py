"""A plan's stories as a dependency graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from bot.plans.model import MAX_BLOCKERS, MAX_SUB_ISSUES, Plan, Story

MAX_PLACES_SHOWN = 3


def problems_of(
    plan: Plan, max_stories: int = MAX_SUB_ISSUES, places: Sequence[str] = ()
) -> list[str]:
    """Every reason why `plan` cannot be built, each as a sentence.

    `places` says where each story stands in its file, if it came from one.
    """
    found: dict[str, list[str]] = {}
    for story, place in zip(plan.stories, places, strict=False):
        found.setdefault(story.id, []).append(place)
    problems = []
    if not plan.stories:
        problems.append("The plan has no stories.")
    if len(plan.stories) > max_stories:
        problems.append(f"The plan has {len(plan.stories)} stories; the limit is {max_stories}.")
    return problems + [
        f"{', '.join(found[id_][:MAX_PLACES_SHOWN])}: {problem}" if found else problem
        for id_, problem in _problems_by_story(plan)
    ]


def _problems_by_story(plan: Plan) -> Iterator[tuple[str, str]]:
    ids = Counter(story.id for story in plan.stories)
    blocks = Counter(blocker for story in plan.stories for blocker in set(story.depends_on))
    for id_, count in ids.items():
        if count > 1:
            yield id_, f"The id {id_!r} is used {count} times."
    for story in plan.stories:
        subject = f"Story {story.id!r}"
        if not story.id.strip() or not story.title.strip():
            yield story.id, f"{subject} needs both an id and a title."
        if max(len(set(story.depends_on)), blocks[story.id]) > MAX_BLOCKERS:
            yield story.id, f"{subject} has over {MAX_BLOCKERS} links, GitHub's limit."
        for blocker in story.depends_on:
            if blocker not in ids:
                yield story.id, f"{subject} depends on {blocker!r}, which is not in the plan."
    try:
        _sorter(plan).prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield cycle[0], f"The dependencies form a cycle: {' -> '.join(cycle)}."


def waves(plan: Plan) -> list[list[Story]]:
    """The stories of a sound plan in groups that can be built side by side, by priority."""
    sorter = _sorter(plan)
    sorter.prepare()
    groups = []
    while ready := sorter.get_ready():
        group = (story for story in plan.stories if story.id in ready)
        groups.append(sorted(group, key=lambda story: story.priority))
        sorter.done(*ready)
    return groups


def _sorter(plan: Plan) -> TopologicalSorter[str]:
    return TopologicalSorter({story.id: story.depends_on for story in plan.stories})
