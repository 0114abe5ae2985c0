"""docs/walkthrough.md quotes the goal that is built here, between its `quote` markers.

After a change of wording, run `python -m tests.stories.test_walkthrough` and read the diff.
"""

import re
import tempfile
from pathlib import Path

from bot.agents.acceptance import Acceptance, Holding
from bot.agents.consult import PmAnswer
from bot.agents.engines import Outcome, Report
from bot.agents.planning_replies import Breakdown, Draft, PrdOrQuestion
from bot.agents.qa import Review, Verdict
from bot.core.model.brief import Question
from bot.plans.model import HowToRun
from tests.stories.driver import Driver
from tests.stories.scripted import asks, writes
from tests.support.hub import open_site
from tests.support.tool_use import run

PAGE = Path(__file__).parents[2] / "docs" / "walkthrough.md"
QUOTE = re.compile(r"(?<=<!-- quote: )(\w+) -->\n(.*?)(?=<!-- end -->)", re.DOTALL)
COMMIT_OR_TIME = re.compile(r"(?<=Checks on )[0-9a-f]{7}|\d\d:\d\d:\d\d")

TITLE = "List the commonest words of a text"
WISH = "I want to pipe a text into a script and see which words it uses most."
ANSWER = "Yes, ignore case."

PRD = PrdOrQuestion(
    title="Commonest words",
    problem="There is no quick way to see which words a text uses most.",
    scope=("A script, `words.sh`, that reads standard input",),
    non_goals=("Languages that put no spaces between words",),
    assumptions=("The text is English",),
    requirements=("`words.sh N` prints the N commonest words with their counts",),
    architecture="One shell script, with its tests in `tests/`.",
    how_to_run=HowToRun(start="echo to be or not to be | sh words.sh 2"),
)
PLAN = Breakdown(
    stories=(
        Draft(
            id="count",
            title="Count the words",
            description="Write `words.sh`, which prints each word and its count, commonest first.",
            subtasks=("Write the script", "Test it"),
            acceptance_criteria=("The commonest word comes first",),
            depends_on=(),
            priority=1,
        ),
        Draft(
            id="limit",
            title="Print only the first N",
            description="Let `words.sh` take the number of words to print.",
            subtasks=("Add the argument", "Test it"),
            acceptance_criteria=("`words.sh 2` prints two lines",),
            depends_on=("count",),
            priority=2,
        ),
    )
)
QUESTION = Question(
    text="Are “The” and “the” the same word?",
    context="The PRD does not say, and it changes the counts.",
    options=("Yes, ignore case", "No, count them apart"),
    recommendation="Ignore case, or a word that starts a sentence is counted apart.",
)

COUNT = "tr A-Z a-z | tr -cs a-z '\\n' | sort | uniq -c | sort -k1,1nr -k2 | awk '{print $2, $1}'"
TESTS = {
    "count": 'test "$(echo a A | sh words.sh)" = "a 2"\n',
    "limit": 'test "$(echo a a b | sh words.sh 1)" = "a 2"\n',
}
RUN_THE_TESTS = 'for it in tests/*.sh; do [ ! -e "$it" ] || sh "$it" || exit; done\n'
TOP_TWO = "echo to be or not to be | sh words.sh 2"
PRINTS_TWO = f'got=$({TOP_TWO})\necho "$got"\ntest "$got" = "be 2\nto 2"'


def builds(story, script, account):
    def act(assignment, room):
        writes({"words.sh": f"{script}\n", f"tests/{story}.sh": TESTS[story]})(assignment, room)
        return Report(Outcome.FINISHED, account)

    return act


def qa_tries(command, *, met, saw, summary):
    def reply(query):
        verdict = Verdict(number=1, evidence=saw, cites=(run(query, command).id,), met=met)
        return Review(verdicts=(verdict,), findings=(), summary=summary)

    return reply


def accepts(query):
    held = Holding(
        number=1,
        evidence="It printed “be 2” and “to 2”.",
        cites=(run(query, TOP_TWO).id,),
        tasks=(2, 3),
        outcome="met",
        script=PRINTS_TWO,
    )
    return Acceptance(requirements=(held,), follow_ups=())


def script_the_agents(script):
    script.will_say(PRD, PmAnswer(grounds="The PRD is silent.", answer=None, ask_a_person=QUESTION))
    script.plans.append(PLAN)
    script.dev["count"] = [asks(QUESTION.text), builds("count", COUNT, "Added `words.sh`.")]
    script.dev["limit"] = [
        builds("limit", f'{COUNT} | sed -n "${{1:-1,\\$}}p"', "Added the argument."),
        builds("limit", f'{COUNT} | sed -n "1,${{1:-\\$}}p"', "It now prints the first N lines."),
    ]
    script.qa["count"] = [
        qa_tries("echo b a B | sh words.sh", met=True, saw="“b 2” is first.", summary="It works.")
    ]
    script.qa["limit"] = [
        qa_tries(
            TOP_TWO,
            met=False,
            saw="It printed one line.",
            summary="It prints only the Nth word. The test misses that, because it uses N = 1.",
        ),
        qa_tries(TOP_TWO, met=True, saw="It printed two lines.", summary="It works now."),
    ]
    script.replies[Acceptance].append(accepts)


def build_the_goal(factory):
    """What the page quotes, by the names of its markers."""
    factory.push({"test.sh": RUN_THE_TESTS})
    factory.configure(checks=["sh test.sh"])
    script_the_agents(factory.script)
    goal = factory.goal(factory.site.maintainer.open_issue(TITLE, body=WISH)["number"])

    goal.label()
    count, limit = goal.tasks.values()
    (question,) = count.comments
    status = goal.status
    assert QUESTION.text in question
    assert count.needs_human

    count.reply(ANSWER)
    assert count.merged
    assert limit.merged
    assert goal.done

    (prd,) = (it for it in goal.comments if it.startswith("## PRD"))
    rejection, approval = limit.reviews
    return {
        "goal": f"**{TITLE}**\n\n{WISH}",
        "prd": prd,
        "task": f"**{limit.issue['title']}**\n\n{limit.issue['body']}",
        "status": status,
        "question": question,
        "answer": ANSWER,
        "rejection": rejection,
        "approval": approval,
        "report": goal.comments[-1],
    }


def as_quote(text):
    """Without the bot's hidden markers, which GitHub does not show either."""
    visible = re.sub(r"<!-- factory:.*? -->", "", text).strip()
    return "".join(f"> {line}".rstrip() + "\n" for line in visible.splitlines()) + "\n"


def steady(text):
    """A commit's id differs in each run, and the timeline's seconds with each extra request."""
    return COMMIT_OR_TIME.sub("…", text)


def test_the_walkthrough_quotes_what_the_bot_posts(factory):
    posted = {name: steady(as_quote(text)) for name, text in build_the_goal(factory).items()}

    assert dict(QUOTE.findall(steady(PAGE.read_text()))) == posted, __doc__


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_site(Path(folder)) as site:
        texts = build_the_goal(Driver(site))
    PAGE.write_text(
        QUOTE.sub(lambda it: f"{it[1]} -->\n{as_quote(texts[it[1]])}", PAGE.read_text())
    )
