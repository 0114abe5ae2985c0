"""The bot's diagrams, as they leave for GitHub, read by the real Mermaid."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bot.core.model.progress import GoalStatus, Phase, Progress, TaskState, TaskStatus
from bot.github import wording
from bot.scan.outgoing import incoming, outgoing

SVG_TEXT = "{http://www.w3.org/2000/svg}text"
START = datetime(2026, 1, 1, 23, 30, tzinfo=UTC)
TITLES = [
    *("", " ", "end", "section A", "title B", "click t1 call x()", "accTitle: x", "2026-01-01"),
    *("Set direction TB", "style t1 fill:#f00;", "classDef a b:#1;", "dateFormat X", "gantt"),
    *('Say "hi"', "it's", "a: b :t9, 1d", "#1; #quot;", "a; b", "%% note", "%%{init: {}}%%"),
    *("`code`", "```", "one\ntwo\r\nthree", "a --> b", "x] (y) {z} |w|", "<b>&amp;</b>", "\\"),
    *("日本語のタイトル", "Привет", "مرحبا", "हिन्दी", "🎉", "@someone fixes #3", "/factory pause"),
]


def goal_with(title):
    tasks = [
        TaskStatus(
            id=str(number),
            number=number,
            title=title,
            state=TaskState.MERGED,
            blocked_by=(number - 1,),
            started_at=START,
            ended_at=START + timedelta(hours=len(title) * number),
        )
        for number in (1, 2)
    ]
    times = {"started_at": START, "ended_at": tasks[-1].ended_at}
    return GoalStatus(number=9, title=title, phase=Phase.DONE, tasks=tuple(tasks), **times)


def read(diagrams):
    command = ["node", Path(__file__).with_name("read_mermaid.mjs")]
    ended = subprocess.run(command, input=json.dumps(diagrams), capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


def extract_labels(svg):
    """Return the lines of each node and bar by its id."""
    labels = {}
    for element in ElementTree.fromstring(svg).iterfind(".//*[@data-id]"):
        if lines := [line for text in element.iter(SVG_TEXT) for line in text.itertext()]:
            labels[element.get("data-id")] = [incoming(line).strip() for line in lines]
    return labels


@pytest.mark.parametrize(
    "write",
    [wording.status_comment, lambda status: wording.report(Progress(status=status))],
    ids=["graph", "timeline"],
)
def test_every_title_comes_through_as_its_task_s_label(write):
    comments = [outgoing(write(goal_with(title))) for title in TITLES]
    diagrams = [re.search(r"^```mermaid\n(.*?)\n```$", it, re.S | re.M)[1] for it in comments]

    for title, result in zip(TITLES, read(diagrams), strict=True):
        assert "error" not in result, (title, result)
        labels = extract_labels(result["svg"])
        assert labels.keys() == {"t1", "t2"}
        for number in (1, 2):
            # A line wraps at a space, or between two CJK characters.
            pattern = " ?".join(map(re.escape, labels[f"t{number}"]))
            assert re.fullmatch(pattern, " ".join(f"#{number} {title}".split())), (title, labels)


def test_the_parser_refuses_a_title_that_is_not_escaped():
    results = read(['flowchart LR\n  t1["Say "hi"]"]', "gantt\n  no times"])
    assert ["Error at line 2" in it["error"] for it in results] == [True, True]
