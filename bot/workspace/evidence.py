"""Record what was run in a room, redacted and within a size, under ids that verdicts can cite."""

import os
import re
from collections.abc import Collection

from bot.config import Config
from bot.core.model.evidence import Evidence, EvidenceKind
from bot.scan.logs import excerpt
from bot.scan.secrets import REDACTED
from bot.workspace.evidence_store import EvidenceStore
from bot.workspace.room import Ran

# Characters, for what goes into the ledger and a comment.
MAX_KEPT = 30_000  # of all the pieces together
MAX_KEPT_OF_ONE = 3_000  # of its action, and of its output
CITED_WEIGHT = 4  # a cited piece gets so many times the share of another
MAX_SCREENSHOTS = 6

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)\#.*|\d?>&\d""")
_SUBSTITUTION = re.compile(r"\$\([^)]*\)?|`[^`]*`")
_ASSIGNMENT = re.compile(r"(?<![^\s;&|(])\w+=[^\s;&|(`]*")
_PROGRAM = re.compile(r"(?:^|[\n;&|(`{!])\s*(?:(?:if|then|else|elif|do)\s+)*([^\s;&|()`{}!]+)")
_READER = re.compile(
    r"""[:\[] | awk | cat | cd | cut | diff | done | echo | exit | export | false | fi | file
    | find | for | git | e?grep | head | ls | nl | printf | pwd | rg | sed | set | sleep | sort
    | stat | tail | test | tree | true | uniq | wc""",
    re.VERBOSE,
)


def only_reads(command: str) -> bool:
    """Whether a shell command does no more than show files or print text."""
    programs = _PROGRAM.findall(_ASSIGNMENT.sub("", _QUOTED.sub(_what_it_runs, command)))
    return all(map(_READER.fullmatch, programs))


def _what_it_runs(quoted: re.Match[str]) -> str:
    """A string becomes one word, which may name a program, and the commands inside it."""
    if quoted[0].startswith("'"):
        return "word"
    return "word" + "".join(_SUBSTITUTION.findall(quoted[0])) if quoted[0].startswith('"') else ""


class Recorder:
    def __init__(self, config: Config) -> None:
        self.pieces: dict[str, Evidence] = {}  # by id
        self._screenshots: dict[str, bytes] = {}
        # On the host, `pass_env` can put a secret of any shape into the room.
        passed = (os.environ.get(name) for name in config.pass_env if _SECRET_NAME.search(name))
        self._secrets = list(filter(None, passed))

    def record(
        self, kind: EvidenceKind, action: str, ran: Ran, screenshot: bytes | None = None
    ) -> Evidence:
        id_ = f"E{len(self.pieces) + 1}"
        self.pieces[id_] = Evidence(
            id=id_,
            kind=kind,
            action=self.redacted(action),
            status=ran.status,
            output=self.redacted(ran.output),
            only_reads=kind in ("command", "server") and only_reads(action),
        )
        if screenshot and not any(secret in ran.output for secret in self._secrets):
            self._screenshots[id_] = screenshot
        return self.pieces[id_]

    def update(self, id_: str, ran: Ran) -> None:
        """A server has said more, or has ended."""
        changes = {"status": ran.status, "output": self.redacted(ran.output)}
        self.pieces[id_] = self.pieces[id_].model_copy(update=changes)

    def redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return excerpt(text.replace("\0", ""))

    def unknown(self, cites: Collection[str]) -> list[str]:
        """Words for a model that has cited what was never run."""
        if not (ids := sorted(set(cites) - self.pieces.keys())):
            return []
        known = [f"{it.id} ({excerpt(it.action, 80)})" for it in self.pieces.values()]
        return [f"There is no evidence {', '.join(ids)}. There is: {', '.join(known) or 'none'}."]

    def keep(self, store: EvidenceStore, name: str, cited: Collection[str]) -> tuple[Evidence, ...]:
        """Store it, and give it in a size for a comment. What is cited comes first for space."""
        weights = {id_: CITED_WEIGHT if id_ in cited else 1 for id_ in self.pieces}
        most_wanted = sorted(self._screenshots, key=lambda id_: weights[id_])[-MAX_SCREENSHOTS:]
        screenshots = {id_: self._screenshots[id_] for id_ in most_wanted}
        links = store.keep(name, tuple(self.pieces.values()), screenshots)
        kept = []
        for id_, piece in self.pieces.items():
            limit = min(MAX_KEPT_OF_ONE, MAX_KEPT * weights[id_] // (2 * sum(weights.values())))
            output = excerpt(piece.output, limit)
            if id_ in screenshots and id_ not in links:
                output += "\n[Its screenshot could not be stored.]"
            action, link = excerpt(piece.action, limit), links.get(id_)
            kept.append(
                piece.model_copy(update={"action": action, "output": output, "screenshot": link})
            )
        return tuple(kept)
