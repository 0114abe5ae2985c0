"""The scratch repository: make sure that it is one, work in it, and put it back."""

import re
import time
from contextlib import suppress

from bot.errors import BadInput
from bot.git import GitDir, Remote
from bot.github.client import Refusal

MARK = "Live test"  # in the title of each issue and pull request, and the subject of each commit
MAX_COMMITS = 50  # the test makes fewer, so no more of a real project is downloaded
_STARTER_FILE = re.compile(r"README(\.\w+)?|LICEN[CS]E(\.\w+)?|\.gitignore")


class Scratch:
    def __init__(self, target, folder):
        self.client = target.client_for(target.repository)
        self.remote = Remote(f"{target.server_url}/{target.repository}.git", lambda: target.token)
        self.branch = self.client.get("")["default_branch"]
        self.folder = folder
        self.git_dir = GitDir.create(folder / ".git")
        self.git("config", "core.bare", "false")

    def git(self, *words, **how):
        how |= {"cwd": self.folder, "remote": self.remote}
        return self.git_dir.run(*words, **how).text

    def push(self, *refspecs):
        self.git("push", "--force", self.remote.url, *refspecs)

    def commit(self, subject, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        self.git("add", "--all", "--force")
        self.git("commit", "--message", f"{MARK}: {subject}")
        return self.git("rev-parse", "HEAD")

    def open_issue(self, title, **fields):
        return self.client.write("POST", "/issues", title=f"{MARK}: {title}", **fields)["number"]

    def add_ruleset(self, branch, rules):
        self.client.write(
            "POST",
            "/rulesets",
            name=f"{MARK}: {branch}",
            enforcement="active",
            conditions={"ref_name": {"include": [f"refs/heads/{branch}"], "exclude": []}},
            rules=rules,
        )

    def claim(self):
        """Check out the first commit and return it, unless anything else is there."""
        for issue in self.client.list("/issues", state="all"):
            if not issue["title"].startswith(MARK):
                self._refuse(f"#{issue['number']}")
        if not self._refs():
            return self.commit("start", {"README.md": "A scratch repository.\n"})
        refspecs = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
        self.git("fetch", f"--depth={MAX_COMMITS}", self.remote.url, *refspecs)
        first, *_ = self.git("rev-list", "--max-parents=0", f"origin/{self.branch}").split()
        for path in self.git("ls-tree", "--name-only", first).splitlines():
            if not _STARTER_FILE.fullmatch(path):
                self._refuse(path)
        for line in self.git("log", "--all", "--format=%h %s", f"^{first}").splitlines():
            if MARK not in line:
                self._refuse(f"the commit {line}")
        for ref in self._refs():
            if ref != f"refs/heads/{self.branch}" and not _is_ours(ref):
                self._refuse(ref)
        self.git("checkout", "--detach", first)
        return first

    def clean_up(self, first_commit):
        """The workflows go first, so that nothing that follows wakes the factory."""
        self.push(f"{first_commit}:refs/heads/{self.branch}")
        self._end_runs()
        with suppress(Refusal):  # it can have none
            for ruleset in list(self.client.list("/rulesets")):
                if ruleset["name"].startswith(MARK):
                    self.client.write("DELETE", f"/rulesets/{ruleset['id']}")
        for issue in list(self.client.list("/issues", state="open")):
            if issue["title"].startswith(MARK):
                self.client.write("PATCH", f"/issues/{issue['number']}", state="closed")
        if refs := list(filter(_is_ours, self._refs())):
            self.push(*(f":{ref}" for ref in refs))

    def active_runs(self):
        runs = (run for page in self.client.pages("/actions/runs") for run in page["workflow_runs"])
        return [run["id"] for run in runs if run["status"] != "completed"]

    def _end_runs(self):
        for _ in range(30):
            if not (runs := self.active_runs()):
                return
            for run_id in runs:
                with suppress(Refusal):  # it has just ended
                    self.client.write("POST", f"/actions/runs/{run_id}/cancel")
            time.sleep(2)

    def _refs(self):
        names = [line.split()[1] for line in self.git("ls-remote", self.remote.url).splitlines()]
        return [name for name in names if name != "HEAD" and not name.startswith("refs/pull/")]

    def _refuse(self, what):
        raise BadInput(
            f"{self.client.repository} holds {what}, so it is no scratch repository. This test"
            " overwrites the default branch. Give it a new repository, with a README at most."
        )


def _is_ours(ref):
    return ref.startswith(("refs/factory/", "refs/heads/factory/", "refs/heads/live-test/"))
