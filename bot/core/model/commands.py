"""What people write to the bot, read as they meant it."""

import re
from dataclasses import dataclass
from enum import StrEnum

_COMMAND = re.compile(r"[`*_]*/factory\b[ \t:]*([^\s`*]*)[`*]*(.*)", re.IGNORECASE | re.DOTALL)
_AMOUNT = re.compile(r"(?:usd|\$)? ?(\d{1,3}(?:,\d{3})+|\d{1,9})(\.\d+)? ?(?:usd|\$)?\.?", re.I)
_FENCE_OR_QUOTE = re.compile(
    r"""
      (^[ ]*```.*?(?:^[ ]*```|\Z))
    | ^(?:On|Am|Le|El)[ ](?:[^\n]{0,200}\n(?!On|Am|Le|El))??[^\n]{0,200}
        \b(?:wrote|schrieb|écrit|escribió)\b[^\n]{0,200}:[ ]*\n+(?=[ ]*>)(?:[ ]*>[^\n]*\n?)+
    | (^[^\n>]*:[ ]*\n(?:[ ]*>[^\n]*\n?)+)  # a quote that the writer introduces is their own
    | ^[ \t]*>[^\n]*\n?
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_END_OF_AN_EMAIL = re.compile(
    r"""^(?: --[ ] | -{3,}[ ]*Original[ ]Message[ ]*-{3,} | _{20,} | Sent[ ]from[ ]my[ ].*
           | From:[ ].*\n(?:Sent|Date):[ ].* | —?\n?Reply[ ]to[ ]this[ ]email[ ]directly.* )$""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_DO_NOT_MERGE = re.compile(
    r"""\b(?: (?:do[ -]?n[o'\u2019]?t|not|never|should[ ]?n[o'\u2019]?t|must[ ]?n[o'\u2019]?t)
               [ -](?:\w+[ ]){0,2}(?:merged?|land|ship)
           | hold[ ]the[ ]merge | DNM | wait[ ]to[ ]merge
           | (?:before|stop)[ ](?:you[ ])?merg(?:e|ing)
       )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_WAIT = re.compile(
    r"""\b(?: hold[ ](?:off|on|this|it) | on[ ]hold | not[ ](?:yet|ready)
           | wait[ ](?:with|before|until)
       )\b | ^(?:please[ ])?(?:/?hold|wait|stop)\b""",
    re.VERBOSE | re.IGNORECASE,
)


class Verb(StrEnum):
    APPROVE = "approve"
    REPLAN = "replan"
    RETRY = "retry"
    SKIP = "skip"
    PAUSE = "pause"
    RESUME = "resume"
    CANCEL = "cancel"
    BUDGET = "budget"
    ASK = "ask"
    FIX = "fix"
    REVERT = "revert"
    REMEMBER = "remember"
    FORGET = "forget"
    HELP = "help"


@dataclass(frozen=True)
class Command:
    verb: Verb | None  # None: there is no such command
    argument: str


def own_words(comment: str) -> str:
    """Without what it quotes, and without an e-mail's signature and footer."""
    return without_signature(_FENCE_OR_QUOTE.sub(lambda it: it[1] or it[2] or "", comment))


def without_signature(comment: str) -> str:
    """In a fence, `-- ` is SQL and begins no signature."""
    fences = [match.span() for match in _FENCE_OR_QUOTE.finditer(comment) if match[1]]
    for match in _END_OF_AN_EMAIL.finditer(comment):
        if not any(start <= match.start() < end for start, end in fences):
            return comment[: match.start()].strip()
    return comment.strip()


def command_in(text: str) -> Command | None:
    """Only the first line can be a command, so one that is quoted or mentioned is not."""
    match = _COMMAND.match(text.strip())
    if not match:
        return None
    word = match[1].rstrip(".,:!").casefold() or Verb.HELP
    return Command(next((verb for verb in Verb if verb == word), None), match[2].strip())


def asks_to_hold(text: str, *, is_an_answer: bool = False) -> bool:
    """Whether it may mean “do not merge”. A wrong yes costs only an approval.

    In an answer, “not yet” is about the question, so the merge has to be named.
    """
    return bool(_DO_NOT_MERGE.search(text) or (not is_an_answer and _WAIT.search(text)))


def dollars_in(argument: str) -> float | None:
    match = _AMOUNT.fullmatch(argument.partition("\n")[0].strip("`* "))
    return float(match[1].replace(",", "") + (match[2] or "")) or None if match else None
