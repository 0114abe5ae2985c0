"""What the factory saw when something was run. A model cites it, and never writes it."""

from collections.abc import Collection, Iterable
from typing import Literal

from bot.frozen import Frozen

EvidenceKind = Literal["command", "server", "browser", "scenario"]

_NOT_RUN = (None, 126, 127)  # the last two: the shell could not start the program


class Evidence(Frozen):
    id: str  # unique within one review or acceptance
    kind: EvidenceKind
    action: str  # the command, or the browser's steps
    status: int | None  # None: it had not ended, or could not be done
    output: str
    only_reads: bool = False  # it shows files or prints text, and runs nothing that was built
    screenshot: str | None = None  # a link to it


def shows_a_run(cites: Collection[str], evidence: Iterable[Evidence]) -> bool:
    """Every cited id exists, and one of them is of something that ran to its end."""
    cited = [it for it in evidence if it.id in cites]
    has_run = any(it.status not in _NOT_RUN and not it.only_reads for it in cited)
    return has_run and len(cited) == len(set(cites))
