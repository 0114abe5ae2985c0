import subprocess
from dataclasses import dataclass
from pathlib import Path

IDENTITY = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com")


@dataclass
class UserRepository:
    """A working copy as someone has it on their machine."""

    path: Path

    @classmethod
    def create(cls, path, files):
        path.mkdir()
        repository = cls(path)
        repository.git("init", "--initial-branch=trunk")
        repository.commit(files)
        return repository

    def git(self, *args):
        ended = subprocess.run(
            ["git", *IDENTITY, *args], cwd=self.path, capture_output=True, text=True
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message", "Change files")
        return self.git("rev-parse", "HEAD")

    def files(self, branch):
        return set(self.git("ls-tree", "-r", "--name-only", branch).splitlines())

    def snapshot(self, without=None):
        """The files, the index, HEAD, the config and every ref but the branch `without`."""
        git_dir = self.path / ".git"
        paths = [path for path in self.path.rglob("*") if git_dir not in path.parents]
        paths += [git_dir / name for name in ("index", "HEAD", "config")]
        refs = self.git("for-each-ref").splitlines()
        return (
            {path: path.read_bytes() for path in paths if path.is_file()},
            [ref for ref in refs if not ref.endswith(f"refs/heads/{without}")],
        )
