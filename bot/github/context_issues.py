"""Issues that a person names, read outside a tick's passes."""

from collections.abc import Sequence

from bot.core.model.brief import Brief, Document
from bot.errors import BadInput
from bot.github import queries
from bot.github.client import Client, Refusal
from bot.github.markers import is_own, text_of
from bot.github.nodes import IssueNode
from bot.github.trust import Trust
from bot.scan.logs import excerpt
from bot.scan.outgoing import incoming

MAX_CONTEXT = 30_000  # characters


def read_goal(client: Client, number: int) -> Brief:
    """An issue that a writer has named as a goal."""
    try:
        issue = client.get(f"/issues/{number}")
    except Refusal as refusal:
        raise BadInput(f"Cannot read issue #{number}. {refusal}") from refusal
    if "pull_request" in issue or issue["state"] != "open":
        raise BadInput(f"#{number} is not an open issue.")
    return Brief(title=incoming(issue["title"]), text=text_of(issue["body"]))


def read_context(client: Client, trusted_bots: Sequence[str], number: int) -> Document:
    """An issue that a goal names for the planner, with what writers have said on it."""
    answer = client.query(queries.one_issue(number))
    if not answer["issue"]:
        raise BadInput(f"There is no issue #{number} to read as context.")
    node, trust = IssueNode.model_validate(answer["issue"]), Trust(client, trusted_bots)
    if not (answer["issue"]["viewerDidAuthor"] or trust.writer(node.author)):
        raise BadInput(
            f"The author of #{number} has no write access, so agents do not read it."
            " Copy what they need into the goal."
        )
    comments = queries.whole(client, queries.COMMENTS, node.comments, f"issue(number: {number})")
    said = (it.body for it in comments if not is_own(it.body) and trust.writer(it.author))
    text = "\n\n".join(map(text_of, [node.title, node.body, *said]))
    return Document(name=f"#{number}", text=excerpt(text, MAX_CONTEXT))
