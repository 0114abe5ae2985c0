"""pip, uv, Poetry, PDM and Pipenv."""

import re

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.python.checks import Check, static_checks, tests
from bot.stacks.python.install import installation
from bot.stacks.python.manifest import Manifest
from bot.stacks.python.pre_commit import are_run
from bot.stacks.python.tasks import task_commands
from bot.stacks.shell import inside, joined
from bot.stacks.stack import Stack
from bot.stacks.versions import Runtime, major_minor

MANIFESTS = r"pyproject\.toml|setup\.(py|cfg)|Pipfile|(dev-)?requirements(-dev)?\.txt|manage\.py"

_PYTHON = Runtime(
    ("python",),
    (".python-version",),
    ("setup-", "python-version"),
    ("3.15", "3.14", "3.13", "3.12", "3.11", "3.10", "3.9", "3.8"),
    major_minor,
)


def find(folder: Folder, ci: Ci) -> Stack:
    manifest = Manifest(folder)
    version = _PYTHON.choose(folder, ci, manifest.python_bounds)
    commands = [*ci.commands(folder), *task_commands(folder)]
    static, gaps = static_checks(manifest, commands, runs_hooks=are_run(folder, ci, commands))
    testing = tests(manifest, commands)
    # uv would download a Python that differs from the image's in any way.
    pin = re.search(r"^[^#\s]\S*", folder.text(".python-version"), re.MULTILINE)
    overrides_pin = pin is not None and pin[0] != version
    installed = installation(manifest, commands, [*static, *testing], overrides_pin=overrides_pin)

    def line(check: Check) -> str:
        return inside(
            check.folder, f"{check.variables} {installed.run}{joined(check.words)}".strip()
        )

    return Stack(
        manifest.manager,
        f"python:{version}",
        tools=installed.tools,
        setup=installed.setup,
        checks=[line(check) for check in static],
        tests=[line(check) for check in testing],
        members=manifest.member_globs,
        gaps=gaps,
        caveats=_PYTHON.caveats(folder, ci, version),
    )
