"""Where the tasks and the arrows between them go in the picture. Work flows downwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import mean

from bot.core.model.progress import TaskStatus

WIDTH, HEIGHT = 168, 64  # of a task
GAP, ROW_GAP = 14, 34
MOST_IN_A_ROW = 7


@dataclass
class Place:
    """A task, or a point at which an arrow passes a row between the tasks."""

    task: TaskStatus | None
    row: int
    above: list[Place] = field(default_factory=list)
    x: float = 0  # of its middle

    @property
    def y(self) -> int:
        return self.row * (HEIGHT + ROW_GAP) + 1

    @property
    def width(self) -> int:
        return WIDTH if self.task else 0


@dataclass(frozen=True)
class Graph:
    boxes: list[Place]
    arrows: list[str]  # as SVG paths
    width: int
    height: int


def lay_out(tasks: Sequence[TaskStatus]) -> Graph:
    by_number = {task.number: task for task in tasks}
    boxes: dict[int, Place] = {}
    routes: list[list[Place]] = []
    for number, blockers in _nearest_blockers(by_number).items():
        row = max((boxes[it].row + 1 for it in blockers), default=0)
        while sum(it.row == row for it in boxes.values()) >= MOST_IN_A_ROW:
            row += 1
        boxes[number] = box = Place(by_number[number], row)
        for start in map(boxes.__getitem__, blockers):
            routes.append([start, *(Place(None, it) for it in range(start.row + 1, row)), box])
    rows: dict[int, list[Place]] = {}
    for place in [*boxes.values(), *(it for route in routes for it in route[1:-1])]:
        rows.setdefault(place.row, []).append(place)
    for upper, lower in (pair for route in routes for pair in pairwise(route)):
        lower.above.append(upper)
    width = max(map(_width, rows.values()), default=0)
    for _, places in sorted(rows.items()):
        _spread(places, width)
    height = max((box.y + HEIGHT + 1 for box in boxes.values()), default=0)
    return Graph(list(boxes.values()), list(map(_path, routes)), width, height)


def _nearest_blockers(tasks: Mapping[int, TaskStatus]) -> dict[int, list[int]]:
    """Blockers come before their tasks. An arrow that others imply is left out."""
    links = {n: [it for it in task.blocked_by if it in tasks] for n, task in tasks.items()}
    try:
        order = list(TopologicalSorter(links).static_order())
    except CycleError:  # the goal's wait names it
        return {number: [] for number in tasks}
    behind: dict[int, set[int]] = {}
    nearest = {}
    for number in order:
        implied = {it for blocker in links[number] for it in behind[blocker]}
        nearest[number] = [it for it in links[number] if it not in implied]
        behind[number] = implied | set(links[number])
    return nearest


def _width(row: Sequence[Place]) -> int:
    return sum(place.width + GAP for place in row)


def _spread(row: list[Place], width: int) -> None:
    """Each goes under those that lead to it, so that few arrows cross."""
    left = (width - _width(row)) / 2
    for place in sorted(row, key=lambda it: mean(up.x for up in it.above) if it.above else 0):
        place.x = left + (place.width + GAP) / 2
        left += place.width + GAP


def _path(route: Sequence[Place]) -> str:
    steps = [f"M{route[0].x:g} {route[0].y + HEIGHT}"]
    for upper, lower in pairwise(route):
        middle = lower.y - ROW_GAP // 2
        steps.append(f"C{upper.x:g} {middle} {lower.x:g} {middle} {lower.x:g} {lower.y - 6}")
        steps.append(f"V{lower.y - 1 if lower.task else lower.y + HEIGHT}")
    return "".join(steps)
