"""Runs the hub's queued workflow runs under act, from the files in the hosted repository."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.installation import CACHE_VARIABLES, add_python_to_tool_cache, get_runner_path

SECONDS = 600


class Act:
    def __init__(self, program, site, folder, actions=None, variables=None):
        """`actions` maps OWNER/REPO@REF to the folder that stands in for its download."""
        self.program, self.site, self.folder = program, site, folder
        self.actions, self.variables = actions or {}, variables or {}
        self.path = get_runner_path()

    def settle(self, may_fail=False):
        """Run what is queued, and what that queues, side by side. Return those runs."""
        hub, started = self.site.hub, []
        deadline = time.monotonic() + SECONDS
        with ThreadPoolExecutor(max_workers=8) as pool:
            while not all(job.done() for _, job in started) or self.site.queued():
                assert time.monotonic() < deadline, "The workflows never came to rest."
                for run in self.site.queued():
                    started.append((run, pool.submit(self._run, run, hub.start_run(run.id))))
                time.sleep(0.05)
        for run, job in started:
            job.result()
            assert may_fail or run.conclusion != "failure", self.log_of(run)
        return [run for run, _ in started]

    def log_of(self, run):
        return (self.folder / str(run.id) / "log").read_text()

    def endings_of(self, run):
        """How each job that started a runner ended, in order."""
        return re.findall(r"Job (succeeded|failed)$", self.log_of(run), re.MULTILINE)

    def _run(self, run, given):
        home = self.folder / str(run.id)
        workspace = home / "workspace"  # empty, as on a new runner
        workspace.mkdir(parents=True)
        add_python_to_tool_cache(home / ".cache/act/tool_cache")
        workflow = home / run.workflow.file
        blob = f"{given['GITHUB_SHA']}:{run.workflow.path}"
        workflow.write_bytes(self.site.hosted.run("cat-file", "blob", blob).stdout)

        secrets = {**self.site.hub.secrets(self.site.name), "GITHUB_TOKEN": given["GITHUB_TOKEN"]}
        settings = {
            **{k: v for k, v in given.items() if k not in ("GITHUB_TOKEN", "GITHUB_EVENT_PATH")},
            "RUNNER_ARCH": "X64",
            "SHA_REF": given["GITHUB_SHA"],  # act's own name for it
        }
        command = [self.program, run.event, "--workflows", workflow, "--eventpath", run.event_path]
        command += ["--platform", "ubuntu-latest=-self-hosted", "--actor", given["GITHUB_ACTOR"]]
        command += ["--no-cache-server", "--artifact-server-addr", "127.0.0.1"]
        command += ["--container-daemon-socket", "-"]
        for flag, values in [
            ("--secret", secrets),
            ("--env", settings),
            ("--var", self.variables),
            ("--local-repository", self.actions),
        ]:
            command += [f"{flag}={name}={value}" for name, value in values.items()]
        env = {
            **os.environ,
            "HOME": str(home),
            "PATH": self.path,
            **CACHE_VARIABLES,
            "UV_PYTHON_DOWNLOADS": "never",
            "FACTORY_WRITE_PAUSE": "0",
            "ACT_DISABLE_VERSION_CHECK": "1",
        }
        conclusion = "failure"
        try:
            with (home / "log").open("w") as log:
                ended = subprocess.run(
                    command, cwd=workspace, env=env, stdout=log, stderr=log, timeout=SECONDS
                )
            if ended.returncode == 0:
                conclusion = "success" if "Job succeeded" in self.log_of(run) else "skipped"
        finally:
            self.site.hub.finish_run(run.id, conclusion)
