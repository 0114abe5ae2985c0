"""Checkers that a repository's CI runs, and for which no ecosystem has a rule."""

import re

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.python.pre_commit import are_run, hooks

_NAMES = """actionlint bandit basedpyright biome cargo-deny clang-format clang-tidy codespell deptry
    eslint hadolint knip markdownlint prettier shellcheck staticcheck typos yamllint zizmor"""


def other_checkers(root: Folder, ci: Ci) -> list[str]:
    """Checkers that the repository uses, apart from those in a package.json's scripts.

    Those are either checks or named already.
    """
    scripts = " ".join(it.text for it in root.json("package.json")["scripts"].table.values())
    texts = [it.line for job in ci.jobs for it in job.commands if "install" not in it.words]
    texts += [step["uses"].text for job in ci.jobs for step in job.steps]
    if are_run(root, ci, ()):
        texts += [hook.words[0] for hook in hooks(root)]
    run = "\n".join(texts)
    return [it for it in _NAMES.split() if re.search(rf"\b{it}\b", run) and it not in scripts]
