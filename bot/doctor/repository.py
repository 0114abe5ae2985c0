"""Access, issues, the config and the label."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from pydantic import BaseModel

from bot.config import CONFIG_PATH, parse_config
from bot.core.model.snapshot import GO_LABEL
from bot.doctor.inspected_repo import InspectedRepo, find
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.doctor.workflow_file import Names, parse
from bot.errors import BadInput

TEMPLATES = ".github/ISSUE_TEMPLATE"


def access(inspected: InspectedRepo) -> Iterator[Note]:
    role = inspected.repository.permissions
    if inspected.repository.archived:
        yield failed(
            "The repository is archived.", "Settings → General → Unarchive this repository"
        )
    elif role.push:
        yield passed("The token's account has write access.")
    elif role.pull:
        yield failed(
            "The token's account has no write access, so the factory would ignore its goals.",
            "Ask an admin for the Write role, under Settings → Collaborators.",
        )
    else:
        yield unchecked("GitHub names no role for this token, as for an App's or a workflow's.")


def issues(inspected: InspectedRepo) -> Iterator[Note]:
    if inspected.repository.has_issues:
        yield passed("Issues are enabled.")
    else:
        yield failed(
            "Issues are switched off.", f"gh repo edit {inspected.gh_name} --enable-issues"
        )


def config(inspected: InspectedRepo) -> Iterator[Note]:
    place = f"{CONFIG_PATH} on {inspected.branch}"
    try:
        settings = parse_config(inspected.config_content)
    except BadInput as error:
        yield failed(str(error), f"Correct {place}.")
        return
    add_checks = f"Add a line such as `checks: [make test]` to {place}."
    if inspected.config_content is None:
        yield failed(
            f"There is no {place}.",
            f"Run `factory init`, and push what it writes to {inspected.branch}.",
        )
    elif settings.checks is None:
        yield warning("The config has no checks, so the planner chooses them.", add_checks)
    elif not settings.checks:
        yield warning(
            "The list of checks is empty, so a person must approve each task.", add_checks
        )
    else:
        yield passed(f"{CONFIG_PATH} is valid. Its checks: {'; '.join(settings.checks_in_words)}")


def label(inspected: InspectedRepo) -> Iterator[Note]:
    found = find(inspected.client, f"/labels/{quote(GO_LABEL, safe='')}")
    if found is None:
        yield failed(
            f"There is no label {GO_LABEL}.",
            f"gh label create {GO_LABEL} --repo {inspected.gh_name}",
        )
    elif found.get("archived_at"):
        yield warning(f"The label {GO_LABEL} is archived.", "Unarchive it under Issues → Labels.")
    else:
        yield passed(f"The label {GO_LABEL} exists.")


def templates(inspected: InspectedRepo) -> Iterator[Note]:
    files = inspected.files_in(TEMPLATES, ".yml", ".yaml", ".md")
    labelling = [name for name, text in files if GO_LABEL in _labels_of(name, text)]
    for name in labelling:
        yield failed(
            f"{TEMPLATES}/{name} puts {GO_LABEL} on the issue of anyone who uses it.",
            f"Take {GO_LABEL} out of its `labels`.",
        )
    if not labelling:
        yield passed(f"No issue template applies {GO_LABEL}.")


class _Template(BaseModel):
    labels: Names = []


def _labels_of(name: str, text: str) -> list[str]:
    if name.lower().endswith(".md"):
        front_matter = re.match(r"\s*---\s*\n(.*?)\n---", text, re.DOTALL)
        text = front_matter[1] if front_matter else ""
    template = parse(_Template, text)
    labels = template.labels if isinstance(template, _Template) else []
    return [part.strip().lower() for label in labels for part in label.split(",")]
