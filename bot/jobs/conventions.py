"""How a repository wants its titles and pull requests, as its base shows."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from bot.config import Config
from bot.scan import titles
from bot.scan.pull_template import template_among
from bot.stacks.folder import Folder
from bot.workspace.clone import Clone
from bot.workspace.tree import Tree

RECENT_SUBJECTS = 20
MAX_TEMPLATE = 20_000  # characters; it goes into a prompt and the ledger
LINE_LENGTH = 100  # commitlint's limit for a message's body

_CONFIG_FILE = re.compile(
    r"""(?:\.config/|\.github/)?
        (?:commitlint\.config\.\w+|\.?commitlintrc(?:\.\w+)?|\.?release-please[\w.-]*)
      | \.github/semantic\.ya?ml""",
    re.VERBOSE,
)
_TOOLS = ("commitlint", "release-please", "semantic-pull-request", "conventional-pre-commit")
_WHERE_TOOLS_ARE_NAMED = (".github/workflows", "package.json", ".pre-commit-config.yaml")


@dataclass(frozen=True)
class Conventions:
    config: Config
    clone: Clone
    base: str

    @cached_property
    def has_conventional_titles(self) -> bool:
        if self.config.titles != "auto":
            return self.config.titles == "conventional"
        return self._has_a_tool() or titles.are_conventional(self._recent_subjects())

    @cached_property
    def template(self) -> str:
        """The pull request template, or nothing."""
        path = template_among(self._tree.paths)
        if not path:
            return ""
        files = Folder.of_repository([path], self._content)
        return files.text(path)[:MAX_TEMPLATE].strip()

    def title(self, title: str, paths: Collection[str] = (), offered: str = "") -> str:
        return titles.conventional(title, offered, paths) if self.has_conventional_titles else title

    def body(self, text: str) -> str:
        """For a commit's message."""
        if not self.has_conventional_titles:
            return text
        return "\n".join(textwrap.fill(line, LINE_LENGTH) for line in text.split("\n"))

    @property
    def _tree(self) -> Tree:
        return Tree(self.clone.git_dir, self.base)

    def _content(self, path: str) -> bytes:
        return self.clone.git_dir.run("cat-file", "blob", f"{self.base}:{path}").stdout

    def _has_a_tool(self) -> bool:
        if any(map(_CONFIG_FILE.fullmatch, self._tree.paths)):
            return True
        places = [it for it in self._tree.paths if it.startswith(_WHERE_TOOLS_ARE_NAMED)]
        search = ("grep", "-qE", "|".join(_TOOLS), self.base, "--", *_WHERE_TOOLS_ARE_NAMED)
        return bool(places) and self.clone.git_dir.run(*search, check=False).status == 0

    def _recent_subjects(self) -> list[str]:
        """Only people's: Dependabot has a form of its own, and the factory would follow itself."""
        log = self.clone.git_dir.run("log", "-300", "--no-merges", "--format=%ae %s", self.base)
        commits = (line.partition(" ") for line in log.text.split("\n"))
        subjects = [subject for author, _, subject in commits if "[bot]@" not in author]
        return subjects[:RECENT_SUBJECTS]
