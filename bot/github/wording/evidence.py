"""What the factory ran and saw, as it shows under a review or a report."""

from collections.abc import Sequence

from bot.core.model.evidence import Evidence
from bot.github.wording.markdown import fenced, folded, paragraphs


def image(description: str, link: str) -> str:
    return f"![{description}](<{link}>)"


def with_cites(words: str, cites: Sequence[str]) -> str:
    return f"{words} ({', '.join(cites)})" if cites else words


def screenshots(evidence: Sequence[Evidence]) -> str:
    shown = ((it.id, it.screenshot) for it in evidence if it.screenshot)
    return paragraphs(*(f"{id_}:\n{image(f'Screenshot {id_}', link)}" for id_, link in shown))


def transcript(evidence: Sequence[Evidence]) -> str:
    """Every piece, also those that no verdict cites."""
    return paragraphs(*map(_piece, evidence))


def _piece(piece: Evidence) -> str:
    title = f"{piece.id}, {piece.kind}, {_ending(piece)}"
    output = fenced(piece.output) if piece.output else "It printed nothing."
    language = "text" if piece.kind == "browser" else "sh"
    return paragraphs(f"**{title}**", fenced(piece.action, language), output)


def _ending(piece: Evidence) -> str:
    if piece.status is None:
        return "kept running" if piece.kind == "server" else "not completed"
    if piece.kind == "browser":
        return "a step failed" if piece.status else "all steps done"
    return f"exit {piece.status}"


def folded_evidence(evidence: Sequence[Evidence], before: str = "") -> str | None:
    if not evidence:
        return None
    return folded(f"What was run ({len(evidence)})", paragraphs(before, transcript(evidence)))
