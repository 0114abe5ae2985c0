"""The scripted replies of the PM, Task and QA agents."""

import re
import shlex
import sys
from dataclasses import dataclass

from bot.agents.acceptance import Acceptance, Holding
from bot.agents.planning_replies import Breakdown, Draft
from bot.agents.qa import Review, Verdict
from bot.agents.task import Summary
from bot.demo.scripted_model import Json, ModelRequest, Reply, ToolCall
from bot.demo.scripted_model.script import ToolResult
from bot.plans.model import HowToRun, Prd

GOAL = "Work out who owes whom after a trip"
PYTHON = shlex.quote(sys.executable)
FAIRSHARE = f"{PYTHON} -m fairshare"

PRD = Prd(
    title="Settle shared expenses",
    problem="After a trip, everyone has paid for something and nobody knows who owes what.",
    scope=("A command that reads expenses from CSV and prints who pays whom.",),
    non_goals=("Several currencies, or unequal shares.",),
    assumptions=("Everyone on the trip paid for at least one thing.",),
    requirements=(
        "After the transfers, everyone has paid the same, to within a cent.",
        "Bad input gets one line that names the place.",
    ),
    architecture=(
        "Amounts are whole cents. `money` parses and formats them, `expenses` reads the CSV, "
        "`shares` and `settle` work out the transfers, and `__main__` joins them."
    ),
    how_to_run=HowToRun(start=FAIRSHARE + " trip.csv"),
)

STORIES = (
    Draft(
        id="money",
        title="Parse and format amounts",
        description="In fairshare/money.py, turn text such as 12.50 into cents and back.",
        subtasks=("Write parse_amount(text)", "Write format_amount(cents)"),
        acceptance_criteria=(
            "12, 12.5 and 0.07 are read as cents, and other text raises ValueError.",
            "Amounts are written with two decimals.",
        ),
        depends_on=(),
        priority=1,
    ),
    Draft(
        id="settle",
        title="Work out who pays whom",
        description="In fairshare/shares.py and settle.py, split the total and even it out.",
        subtasks=("Write split(cents, people)", "Write settle(paid)"),
        acceptance_criteria=(
            "The shares add up to the total, even when it does not divide evenly.",
            "Those who paid less pay those who paid more.",
        ),
        depends_on=(),
        priority=1,
    ),
    Draft(
        id="expenses",
        title="Read expenses from CSV",
        description="In fairshare/expenses.py, read the columns payer and amount.",
        subtasks=("Write read_paid(lines)",),
        acceptance_criteria=("Amounts are added up by payer.", "A bad amount names its line."),
        depends_on=("money",),
        priority=2,
    ),
    Draft(
        id="command",
        title="Add the fairshare command",
        description="In fairshare/__main__.py, read a file and print the transfers.",
        subtasks=("Parse the arguments", "Print the total and the transfers"),
        acceptance_criteria=(
            "For trip.csv it prints the total and each transfer.",
            "A missing file gets one line and exit status 1.",
        ),
        depends_on=("settle", "expenses"),
        priority=3,
    ),
)


@dataclass(frozen=True)
class Probe:
    """What the scripted QA agent runs, and what it must see."""

    command: str
    expected: str
    problem: str = "It does not give what the task asks for."

    @property
    def script(self) -> str:
        found = f'echo "$got" | grep -qF {shlex.quote(self.expected)}'
        return f'got=$({self.command} 2>&1) || :\necho "$got"\n{found}'


def _python(module: str, expression: str) -> str:
    return f"{PYTHON} -c {shlex.quote(f'from fairshare.{module} import *; print({expression})')}"


TRIP = Probe(
    f"{FAIRSHARE} trip.csv",
    "driver pays guide 65.95",
    "`python -m fairshare trip.csv` prints nothing. The tests call main(), but nothing else does.",
)
BAD_INPUT = Probe(
    f"printf 'payer,amount\\ncook,lots\\n' > bad.csv; {FAIRSHARE} bad.csv", "bad.csv: line 2"
)
PROBES = {
    "money": Probe(_python("money", 'format_amount(parse_amount("12.5"))'), "12.50"),
    "settle": Probe(
        _python("shares", 'sum(split(1000, "abc").values())'),
        "1000",
        "Splitting 10.00 three ways gives 9.99, so it loses a cent. No test covers it.",
    ),
    "expenses": Probe(_python("expenses", 'read_paid(["payer,amount", "a,1", "a,2"])'), "300"),
    "command": TRIP,
}


class Script:
    """Its verdicts go by what the commands really print, so only a real fix is approved."""

    def __init__(self) -> None:
        self.rejections: dict[str, str] = {}  # what QA found, by story

    def __call__(self, request: ModelRequest) -> Reply:
        if request.schema_title == Prd.__name__:
            if not request.tool_results:
                return ToolCall("read_file", {"path": "trip.csv"})
            return Json(PRD)
        if request.schema_title == Breakdown.__name__:
            return Json(Breakdown(stories=STORIES))
        if request.schema_title == Summary.__name__:
            return Json(Summary(architecture=PRD.architecture))
        if request.schema_title == Acceptance.__name__:
            return _accept(request)
        return self._review(request)

    def _review(self, request: ModelRequest) -> Reply:
        story = next(story for story in STORIES if story.acceptance_criteria[0] in request.text)
        probe = PROBES[story.id]
        if not request.tool_results:
            return _run(probe)
        cites, works = _seen(probe, request.tool_results[0])
        words = f"It printed `{probe.expected}`." if works else probe.problem
        verdicts = (
            Verdict(number=1, evidence=words, cites=cites, met=works),
            Verdict(number=2, evidence="A test in the diff covers it.", met=True),
        )
        if not works:
            self.rejections[story.id] = probe.problem
        return Json(Review(verdicts=verdicts, findings=(), summary=words))


def _accept(request: ModelRequest) -> Reply:
    probes = (TRIP, BAD_INPUT)
    if not request.tool_results:
        return [_run(probe) for probe in probes]
    holdings = []
    for number, (probe, result) in enumerate(zip(probes, request.tool_results, strict=True), 1):
        cites, works = _seen(probe, result)
        holdings.append(
            Holding(
                number=number,
                evidence=f"It printed `{probe.expected}`." if works else probe.problem,
                cites=cites,
                tasks=(),
                outcome="met" if works else "missing",
                script=probe.script,
            )
        )
    return Json(Acceptance(requirements=tuple(holdings), follow_ups=()))


def _run(probe: Probe) -> ToolCall:
    return ToolCall("run_command", {"command": probe.command})


def _seen(probe: Probe, result: ToolResult) -> tuple[tuple[str, ...], bool]:
    """The id of the evidence, and whether it shows what it must."""
    heading, _, output = result.text.partition("\n")
    return tuple(re.findall(r"E\d+", heading)), probe.expected in output
