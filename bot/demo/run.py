"""The demo's run: an ordinary local run on the sample project, with a scripted model."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import httpx
from pydantic import BaseModel, TypeAdapter

from bot.core.model.brief import Brief
from bot.demo.script import GOAL, Script
from bot.demo.scripted_model import ScriptedModel
from bot.local.frontend import Frontend
from bot.local.hub import LocalHub
from bot.local.project import Project
from bot.local.session import Ending, Session
from bot.serving import serve_on_loopback

NOTE = "In this demo the model is scripted, and nothing is billed."

_USERS_OWN = ("ANTHROPIC_", "CLAUDE", "OPENAI_", "COMPATIBLE_", "LANGSMITH_", "OTEL_")


class PullRequest(BaseModel):
    number: int
    title: str
    merged_at: str | None


@dataclass(frozen=True)
class DemoRun:
    session: Session
    ending: Ending
    rejections: Mapping[str, str]  # what QA sent back, by story
    merged: list[PullRequest]


def run_demo(folder: Path, frontend: Frontend) -> DemoRun:
    """Build the goal in `folder`, which holds the sample project."""
    script = Script()
    model = ScriptedModel(script)
    session = Session(Project.at(folder), Brief(title=GOAL), frontend, NOTE)
    environ = {name: os.environ[name] for name in os.environ if not name.startswith(_USERS_OWN)}
    with serve_on_loopback(model.app) as url, session.open() as local:
        scripted = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key}
        ending = session.run(local, environ | scripted)
        merged = _merged_pull_requests(local)
    return DemoRun(session, ending, script.rejections, merged)


def _merged_pull_requests(local: LocalHub) -> list[PullRequest]:
    listing = httpx.get(
        f"{local.url}/repos/{local.repository}/pulls",
        params={"state": "closed", "direction": "asc"},
        headers={"Authorization": f"Bearer {local.token}"},
    ).raise_for_status()
    pulls = TypeAdapter(list[PullRequest]).validate_json(listing.content)
    return [pull for pull in pulls if pull.merged_at]
