"""A comment of the bot that a story did not expect fails it, as in rust-lang/bors.

A goal's status, its first PRD and its report are routine. A story accounts for each other comment:

- it finds words in it: `assert "a question" in task.comments[-1]`, or `.startswith`;
- or else it declares it: `factory.expect("I have a question")`, once for each such comment;
- or, where chance decides how many there are, it allows them: `factory.allow("kept failing")`.
"""

from collections import Counter

from bot.hub.state import ACTIONS_BOT

ROUTINE = ("## Factory status", "## PRD", "## Done")


class Body(str):
    """A comment's text, which counts as read once a story has found words in it."""

    def __new__(cls, comment, read):
        body = super().__new__(cls, comment["body"])
        body.id, body.read = comment["id"], read
        return body

    def __contains__(self, words):
        return self._note(super().__contains__(words))

    def startswith(self, words):
        return self._note(super().startswith(words))

    def _note(self, found):
        if found:
            self.read.add(self.id)
        return found


class Expectations:
    def __init__(self):
        self.read, self.declared, self.allowed = set(), Counter(), []

    def body_of(self, comment):
        return Body(comment, self.read)

    def check(self, issues):
        unread = [
            (issue.number, comment.body)
            for issue in issues
            for comment in _beyond_the_routine(issue)
            if comment.id not in self.read
        ]
        known = [*self.declared, *self.allowed]
        problems = [
            f"Unexpected on #{number}: {body}"
            for number, body in unread
            if not any(words in body for words in known)
        ]
        for words, times in self.declared.items():
            found = sum(words in body for _, body in unread)
            if found != times:
                problems.append(f"{found} unread comments say {words!r}, not {times}.")
        assert not problems, "\n\n".join([*problems, "See tests/stories/comments.py."])


def _beyond_the_routine(issue):
    due = set(ROUTINE)
    for comment in issue.comments:
        if heading := next(filter(comment.body.startswith, due), None):
            due.remove(heading)
        elif comment.created.by == ACTIONS_BOT:
            yield comment
    for review in issue.pull.reviews if issue.pull else ():
        if review.created.by == ACTIONS_BOT:
            yield from (comment for comment in review.comments if comment.reply_to)
