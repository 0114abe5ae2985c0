"""A remote repository on disk, and jobs that work against it."""

import base64
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bot.agents.engines import engine_for
from bot.config import Config
from bot.core.model.brief import TaskText
from bot.core.model.checks import Leftovers
from bot.git import GitDir, Remote
from bot.jobs.context import JobContext
from bot.workspace.baseline import Baseline
from bot.workspace.clone import Clone
from bot.workspace.evidence_store import EvidenceFolder
from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway import Gateway
from bot.workspace.rooms import rooms_for
from bot.workspace.staging import entries_of
from bot.workspace.warm_start import WarmStart
from bot.workspace.work import work_since
from bot.workspace.worktree import check_out
from tests.support.clock import VirtualClock

TASK = TaskText(id="a", title="Add a greeting", body="Say hello.", criteria=("It says hello",))


class Origin:
    def __init__(self, folder):
        self.folder = folder
        self.git_dir = GitDir.create(folder / "origin.git")
        self.clone = Clone(folder / "clone.git", Remote(str(self.git_dir.path)))

    def git(self, *args):
        return self.git_dir.run(*args).text

    def commit(self, branch, files, start=None):
        """Commit on `branch`. A file is its text, (mode, text), or None to delete it."""
        stream = f"commit refs/heads/{branch}\ncommitter maintainer <> 0 +0000\ndata 0\n"
        if parent := start or self.tip(branch):
            stream += f"from {parent}\n"
        for path, file in files.items():
            mode, text = file if isinstance(file, tuple) else ("100644", file)
            if text is None:
                stream += f"D {path}\n"
            elif mode == "160000":
                stream += f"M {mode} {text} {path}\n"
            else:
                stream += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n"
        self.git_dir.run("fast-import", "--force", stdin=stream.encode())
        return self.tip(branch)

    def tip(self, branch):
        ref = self.git_dir.path / "refs/heads" / branch
        return ref.read_text().strip() if ref.exists() else None

    def read(self, branch, path):
        return self.git_dir.run("cat-file", "blob", f"{branch}:{path}").stdout.decode()

    def decoded(self, path):
        """What an agent wrote in base64, as a token in plain text would not be pushed."""
        return base64.b64decode(self.read("task", path)).decode(errors="replace")

    def paths(self, branch):
        return self.git("ls-tree", "-r", "--name-only", branch).split("\n")

    def work(self, files, script, setup="", leftovers=()):
        """Run `script` on `files`. Gives path -> (mode, content), and what was left out."""
        self.commit("main", files)
        with fresh_worktree(self.clone, self.clone.fetch("main"), "task") as worktree:
            shell(setup, worktree.path)
            baseline = Baseline.take(worktree, Leftovers(made=leftovers))
            shell(script, worktree.path)
            work = work_since(baseline)
        git_dir = self.clone.git_dir
        carried = {
            path: (mode, id_ if mode == "160000" else git_dir.run("cat-file", "blob", id_).stdout)
            for path, (mode, id_) in entries_of(git_dir, work.tree).items()
        }
        return carried, work.left_out

    def context(self, agent="true", review="checks", **changes):
        """A context whose dev agent is the shell script `agent`, and that has no model."""
        config = Config(
            engine="command", command=("sh", "-ec", agent), sandbox="host", review=review
        )
        gateway = Gateway({})
        context = JobContext(
            config=config,
            clone=self.clone,
            open_room=rooms_for(config, gateway),
            warm_start=WarmStart(Path(tempfile.mkdtemp(dir=self.folder))),
            gateway=gateway,
            model=None,
            engine=lambda name: engine_for(config, name),
            still_claimed=lambda: True,
            ci_log=None,
            issue=None,
            evidence=EvidenceFolder(self.folder / "evidence"),
            clock=VirtualClock(),
        )
        return replace(context, **changes)


@contextmanager
def fresh_worktree(clone, commit, branch):
    with throwaway_folder("work") as folder:
        yield check_out(clone, commit, branch, folder)


def shell(script, cwd):
    ran = subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, stdout=subprocess.PIPE)
    return ran.stdout.decode()
