"""What a check can find."""

from collections import Counter
from enum import StrEnum

from pydantic import computed_field

from bot.frozen import Frozen
from bot.plain_text import count_of


class Verdict(StrEnum):
    PASSED = "passed"
    WARNING = "warning"
    FAILED = "failed"
    UNCHECKED = "unchecked"


class Note(Frozen):
    verdict: Verdict
    summary: str
    fix: str | None = None


class Finding(Note):
    check: str


def passed(summary: str) -> Note:
    return Note(verdict=Verdict.PASSED, summary=summary)


def warning(summary: str, fix: str) -> Note:
    return Note(verdict=Verdict.WARNING, summary=summary, fix=fix)


def failed(summary: str, fix: str) -> Note:
    return Note(verdict=Verdict.FAILED, summary=summary, fix=fix)


def unchecked(why: str) -> Note:
    return Note(verdict=Verdict.UNCHECKED, summary=f"Could not be checked. {why}")


class DoctorReport(Frozen):
    repository: str
    findings: tuple[Finding, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(finding.verdict is not Verdict.FAILED for finding in self.findings)

    @property
    def tally(self) -> str:
        count = Counter(finding.verdict for finding in self.findings)
        return (
            f"{count[Verdict.PASSED]} passed, {count[Verdict.FAILED]} failed, "
            f"{count_of(count[Verdict.WARNING], 'warning')}, "
            f"{count[Verdict.UNCHECKED]} could not be checked"
        )
