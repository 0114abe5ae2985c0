"""Write the factory's files into a working copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.config import CONFIG_PATH, Config, parse_config
from bot.errors import BadInput
from bot.github import workflows
from bot.scaffold import formatters, render, vendoring
from bot.scaffold.repository import Change, WorkingCopy
from bot.scaffold.runner import Runner
from bot.scaffold.source import Source
from bot.stacks import Detection, detect


@dataclass(frozen=True)
class Scaffolded:
    changes: Mapping[str, Change]  # by path
    found: Detection
    ignored: Sequence[str]  # what was added to Prettier's ignore file
    config: Config
    config_error: str | None  # why the workflows are for the default config instead


def set_up(copy: WorkingCopy, source: Source, runner: Runner | None, *, server: bool) -> Scaffolded:
    """Write the factory's files. Without a `runner`, each workflow keeps the one that it has."""
    found, ci, header = detect(copy.files), copy.ci_workflows(), formatters.yaml_header(copy.files)
    runners = dict.fromkeys(workflows.ALL, runner) if runner else copy.runners()
    config, config_error = _config_in(copy)
    files = render.workflow_files(source, ci, runners, config, server=server)
    files[render.FORM_PATH] = render.goal_form()
    if not copy.has(CONFIG_PATH):  # from then on it is the user's, and an upgrade leaves it alone
        files = {CONFIG_PATH: render.config_file(found, has_ci=bool(ci)), **files}
    changes = {path: copy.put(path, header + text) for path, text in files.items()}
    if source == vendoring.VENDORED:
        changes[vendoring.FOLDER] = copy.put_folder(
            vendoring.FOLDER, vendoring.copy_of_the_factory(header)
        )
    if ignored := formatters.to_ignore(copy.files, changes):
        lines = "".join(f"{line}\n" for line in ("# Written by `factory init`.", *ignored))
        changes[formatters.PRETTIER_IGNORE] = copy.append(formatters.PRETTIER_IGNORE, lines)
    for path in (f"{workflows.FOLDER}/{file}" for file in workflows.ALL):
        if path not in files and copy.has(path):
            changes[path] = copy.remove(path)
    return Scaffolded(changes, found, ignored, config, config_error)


def _config_in(copy: WorkingCopy) -> tuple[Config, str | None]:
    path = copy.root / CONFIG_PATH
    try:
        return parse_config(path.read_bytes() if path.is_file() else None), None
    except BadInput as error:
        return Config(), str(error)
