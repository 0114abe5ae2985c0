"""The text of the config, the issue form and the workflows."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.config import MAX_STORIES, Config
from bot.core.model.snapshot import GO_LABEL, LANDED_MARK, QA_STATUS, TASK_LABEL
from bot.core.model.task import BRANCH_PREFIX
from bot.github import workflows
from bot.plans import request
from bot.scaffold.runner import Runner, runner_of
from bot.scaffold.source import Source
from bot.scaffold.work_access import WorkAccess
from bot.stacks import Detection

FORM_PATH = ".github/ISSUE_TEMPLATE/factory-goal.yml"


def _scalar(text: str, indent: int) -> str:
    """YAML for a text. It avoids quotes, because formatters disagree about which to use."""
    if not text.isprintable() or text != text.strip() or not text:
        return json.dumps(text)
    with suppress(yaml.YAMLError):
        # What starts otherwise may be a number to another parser, as 1e3 is.
        if re.match(r"[A-Za-z]|[~.]\w*/", text) and yaml.safe_load(f"- {text}") == [text]:
            return text
    return f"|-\n{' ' * indent}{text}"


def _comment(text: str) -> str:
    words = "".join(it if it.isprintable() else " " for it in text)
    return textwrap.fill(
        words, 100, initial_indent="# - ", subsequent_indent="#   ", break_on_hyphens=False
    )


# Jinja's own delimiters would clash with the `${{ }}` of workflows.
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(scalar=_scalar, comment=_comment)
_TEMPLATES.globals.update(
    workflows=workflows,
    request=request,
    go_label=GO_LABEL,
    task_label=TASK_LABEL,
    qa_status=QA_STATUS,
    branch_prefix=BRANCH_PREFIX,
    landed_mark=LANDED_MARK,
    most_stories=MAX_STORIES,
)


def config_file(found: Detection, *, has_ci: bool) -> str:
    return _render("config.yml", found=found, has_ci=has_ci, defaults=Config())


def goal_form() -> str:
    return _render("goal-form.yml")


def workflow_files(
    source: Source,
    ci: Sequence[str],
    runners: Mapping[str, Runner],
    config: Config,
    *,
    server: bool,
) -> dict[str, str]:
    """The text of each workflow, by path. `ci` names those whose end wakes the factory."""
    files = (workflows.WAKE, workflows.WORK) if server else workflows.ALL
    patterns = [re.sub(r"[\\*?+!\[\]]", r"\\\g<0>", name) for name in ci]  # GitHub reads globs
    tick_runner = runner_of(workflows.WAKE, runners)
    shared = {"source": source, "ci": patterns, "server": server, "tick_runner": tick_runner}
    access = WorkAccess.of(config)
    return {
        f"{workflows.FOLDER}/{file}": _render(
            file, runner=runner_of(file, runners), access=access, **shared
        )
        for file in files
    }


def _render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.j2").render(values)
