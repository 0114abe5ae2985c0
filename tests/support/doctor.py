"""A repository on the hub that is set up well, and the doctor's view of it."""

from contextlib import contextmanager

import respx
import typer
import yaml
from typer.testing import CliRunner

from bot.doctor import examine
from bot.doctor.inspected_repo import InspectedRepo
from bot.github import workflows
from bot.remote import Target

ACTION = "name: A step\nruns: {using: composite, steps: [{run: 'true', shell: bash}]}\n"
CI = "name: CI\non: pull_request\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: make}]}}\n"


def workflow(name, on, uses="./tools/actions/tick", permissions=workflows.PERMISSIONS, then=None):
    job = {"runs-on": "ubuntu-latest", "permissions": permissions, "steps": [{"uses": uses}]}
    jobs = {"factory": job} | ({then: job | {"needs": "factory"}} if then else {})
    text = yaml.safe_dump({"name": name, "on": on, "jobs": jobs})
    return {f"{workflows.FOLDER}/{name}": text}


SET_UP = {
    ".github/factory.yml": "checks: [make test]\n",
    "tools/actions/tick/action.yml": ACTION,
    **workflow(
        workflows.WAKE, ["issues", "status", "check_suite", "workflow_dispatch"], then="tick"
    ),
    **workflow(workflows.RELAY, {"pull_request": {"types": ["labeled", "unlabeled"]}}),
    **workflow(workflows.WORK, "workflow_dispatch", then="tick"),
    **workflow(workflows.WATCHDOG, {"schedule": [{"cron": "*/15 * * * *"}]}),
}


def invoke(command, site, *args, login="maintainer", env=None):
    """Run a subcommand in this process, as `login`."""
    app = typer.Typer()
    app.command()(command)
    hosts = {"GITHUB_API_URL": site.url, "GITHUB_SERVER_URL": site.url}
    env = hosts | {"GH_TOKEN": site.hub.add_user(login)} | (env or {})
    return CliRunner().invoke(app, ["--repo", site.name, *args], env=env, catch_exceptions=False)


class Patient:
    def __init__(self, site, files=SET_UP):
        self.site, self.state = site, site.repo.state
        self.token = site.maintainer.token
        self.server_url = site.url
        self.answers, self.environ = {}, {}
        self.push(files)
        site.maintainer.do("POST", "/labels", name="factory:go")

    def push(self, files):
        self.site.commit("main", files)

    def set_secrets(self, *names):
        for name in names:
            self.site.hub.set_secret(self.site.name, name, "dummy")

    def has_an_app(self):
        self.set_secrets(workflows.APP_ID, workflows.APP_PRIVATE_KEY)

    def github_answers(self, path, body, status=200, repository=None):
        """Script an answer that GitHub can give and the hub cannot."""
        self.answers[f"/repos/{repository or self.site.name}{path}"] = status, body

    def github_shows(self, repository=None, **fields):
        url = f"{self.site.url}/repos/{repository or self.site.name}"
        self.github_answers("", self.site.maintainer.get(url) | fields, repository=repository)

    def findings(self, check):
        target = Target(self.site.name, self.site.url, self.server_url, self.token)
        with self._scripted(), target.connected() as factory:
            return list(examine(InspectedRepo(target, factory, self.environ), [check]))

    def verdicts(self, check):
        return [finding.verdict for finding in self.findings(check)]

    def finding(self, check, verdict):
        (found,) = (it for it in self.findings(check) if it.verdict == verdict)
        return found

    @contextmanager
    def _scripted(self):
        with respx.mock(assert_all_called=False) as router:
            for path, (status, body) in self.answers.items():
                router.get(path=path).respond(status, json=body)
            router.route(host="127.0.0.1").pass_through()
            yield
