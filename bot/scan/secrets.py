"""Find tokens and private keys in text, and tell them from what only looks like one."""

import re
import string
from itertools import pairwise

from bot.scan.private_keys import HEADER, key_spans

REDACTED = "[redacted]"
MAX_PLACEHOLDER = 200  # characters; nobody types a longer one, and judging it takes time

_TOKEN = re.compile(
    r"""
    (?:\b|(?<=\\[nrt]))  # in JSON, a line break ends in a letter
    (?: (?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{82})\b  # GitHub, of a fixed length
      | (?:gh[pousr]_|github_pat_)[\w.-]{19,}[\w-]         # with dots, but not the full stop
      | sk-[\w-]{20,}                      # Anthropic, OpenAI
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b        # AWS
      | (?:xox[abeprs]|xapp)-[\w-]{20,}    # Slack
      | hooks\.slack\.com/services/T\w+/B\w+/\w{20,}
      | AIza[\w-]{35,}                     # Google
      | [sr]k_live_[A-Za-z0-9]{20,}        # Stripe
      | lsv2_(?:pt|sk)_\w{20,}             # LangSmith
      | npm_[A-Za-z0-9]{36,}
      | pypi-Ag[\w-]{50,}
    )
    """,
    re.VERBOSE,
)
_KEY_LINE = r"[A-Za-z0-9+/]{40,}"
# Source code puts quotes, escapes and indentation between the lines of a key.
_KEY_GAP = r"(?:\\[nr]|b[\x22']|(?:Proc-Type|DEK-Info):[\w ,-]+|[^A-Za-z0-9]){0,200}+"
_KEY_BODY = re.compile(rf"{HEADER}((?:{_KEY_GAP}{_KEY_LINE})+)")
_WORD = re.compile(r"(?!.{20})(?:[A-Za-z]*\d{0,4}|\d{1,4}[a-z]{1,3})")
# A random run of letters changes case at will, and a word does not.
_ONE_CASE = re.compile(r"[^a-z]*|[A-Z]?[^A-Z]*")
_ISSUER = re.compile(r"^(?:A[KS]IA|AIza(?:Sy[A-D]?)?|Ag(?:EIcHlwaS5vcmc)?|[TB](?=\d|XX))")
_COUNTING = "|".join(
    f"{this}(?={following})"
    for alphabet in ("01234567890", string.ascii_lowercase)
    for this, following in pairwise(alphabet)
)
# What people type where a secret would go: one character again and again, counting, or words.
_FILLER = re.compile(
    rf"""
      (.)\1{{2,}} | (?:{_COUNTING}){{2,}}.
    | your | own | my | the | real | actual | not | with | put | paste | insert | replace | change
    | goes | here | this | example | sample | placeholder | dummy | fake | test | redacted | todo
    | personal | access | secret | api | key | token | value | github | google | aws | id | me
    """,
    re.VERBOSE | re.IGNORECASE,
)


def redacted(text: str) -> str:
    """`text` without its tokens and private keys. All else stays, as agents work from it."""
    text = _TOKEN.sub(lambda match: match[0] if _is_placeholder(match[0]) else REDACTED, text)
    kept, position = [], 0
    for start, end in key_spans(text):
        kept.append(text[position:start])
        position = end
    return REDACTED.join([*kept, text[position:]])


def secrets_in(text: str) -> set[str]:
    """What must never be pushed, as written in `text`: tokens, and the lines of private keys.

    Choosier than `redacted`, since a false alarm here throws work away.
    """
    tokens = _TOKEN.findall(text)
    keys = re.sub(r"\\[nr]", "\n", "\n".join(_KEY_BODY.findall(text)))
    lines = {line for line in re.findall(_KEY_LINE, keys) if not _is_filler(line)}
    return {token for token in tokens if not _is_harmless(token)} | lines


def _is_placeholder(token: str) -> bool:
    """Whether `token` may be shown. This is stricter than `_is_harmless`, as hiding is cheap."""
    if len(token) > MAX_PLACEHOLDER:
        return False
    if token.startswith(("AKIA", "ASIA")) and token.endswith("EXAMPLE"):
        return True
    parts = re.split(r"[-_/]", token.removeprefix("hooks.slack.com/"))
    return all(_is_plain_word(part) or _is_filler(part) for part in parts)


def _is_plain_word(part: str) -> bool:
    return bool(_WORD.fullmatch(part) and _ONE_CASE.fullmatch(part))


def _is_harmless(token: str) -> bool:
    """A key from AWS's manuals, a name made of words, or a placeholder."""
    parts = re.split(r"[-_./]", token)
    return token.endswith("EXAMPLE") or all(_WORD.fullmatch(it) or _is_filler(it) for it in parts)


def _is_filler(part: str) -> bool:
    return not _FILLER.sub("", _ISSUER.sub("", part))
