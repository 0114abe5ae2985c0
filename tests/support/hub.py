"""A served hub with one repository, and short ways to act on it."""

import itertools
from contextlib import contextmanager

import httpx

from bot.git import GitDir, Remote
from bot.github.auth import App
from bot.hub import Hub, Workflow
from tests.support.clock import VirtualClock

ROLES = {"maintainer": "admin", "writer": "write", "triager": "triage"}
ALL_SCOPES = dict.fromkeys(
    ("actions", "contents", "issues", "pull-requests", "statuses", "checks"), "write"
)
# No `git gc` after a push by path, and no `git unpack-objects` after `Site.commit`.
FEWER_PROCESSES = "[receive]\nautoGC = false\n[fastimport]\nunpackLimit = 0\n"

_numbers = itertools.count(1)


class Caller:
    """One token's view of the repository. Paths are below /repos/OWNER/NAME."""

    def __init__(self, site, token):
        self.site, self.token = site, token

    def request(self, method, path, body=None, **query):
        headers = {"X-GitHub-Api-Version": "2026-03-10"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        url = path if path.startswith("http") else f"{self.site.url}/repos/{self.site.name}{path}"
        return self.site.http.request(method, url, json=body, params=query or None, headers=headers)

    def status(self, method, path, /, **body):
        return self.request(method, path, body or None).status_code

    def do(self, method, path, /, **body):
        answer = self.request(method, path, body or None)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def get(self, path, **query):
        return self.request("GET", path, **query).raise_for_status().json()

    def graphql(self, query, **variables):
        question = {"query": query, "variables": variables}
        return self.request("POST", f"{self.site.url}/graphql", question).json()

    def ask(self, fields):
        where = f'owner: "owner", name: "{self.site.repo.state.name}"'
        return self.graphql(f"{{ repository({where}) {{ {fields} }} }}")

    def read(self, fields):
        answer = self.ask(fields)
        assert "errors" not in answer, answer
        return answer["data"]["repository"]

    def read_pull(self, fields, number=1):
        return self.read(f"pullRequest(number: {number}) {{ {fields} }}")["pullRequest"]

    def open_issue(self, title="An issue", **fields):
        return self.do("POST", "/issues", title=title, **fields)

    def open_pull(self, branch="topic", files=None, **fields):
        self.site.commit(branch, files or {f"{branch}.txt": "new\n"})
        return self.do("POST", "/pulls", title=f"Add {branch}", head=branch, base="main", **fields)

    def push(self, branch, files, message="Change files"):
        """Commit in the clone, and push that over HTTP."""
        commit = self.site.commit(branch, files, message, into=self.site.clone)
        return self.git("push", f"{commit}:refs/heads/{branch}")

    def git(self, command, *args):
        """Run `git command URL args` in a clone that borrows the hosted objects."""
        remote = Remote(
            f"{self.site.url}/{self.site.name}.git", self.token and (lambda: self.token)
        )
        return self.site.clone.run(command, remote.url, *args, remote=remote, check=False)


class Site:
    def __init__(self, hub, url, http, clock, hub_folder, name):
        self.hub, self.url, self.http, self.clock = hub, url, http, clock
        self.hub_folder, self.folder = hub_folder, hub_folder.parent / name
        self.name = name
        self.repo = hub.add_repository(self.name, roles=ROLES)
        self.hosted = GitDir(self.repo.git_dir)
        with (self.hosted.path / "config").open("a") as config:
            config.write(FEWER_PROCESSES)
        self.maintainer = self.user("maintainer")
        if not self.tip("main"):
            self.commit("main", {"README.md": "Hello\n"}, parent=None)

    def another(self):
        """A new repository on the same hub, which is far quicker than a new hub."""
        name = f"owner/project-{next(_numbers)}"
        return Site(self.hub, self.url, self.http, self.clock, self.hub_folder, name)

    def user(self, login):
        return Caller(self, login and self.hub.add_user(login))

    def workflow(self, file="work.yml", **fields):
        self.hub.add_workflow(self.name, Workflow(file=file, **{"name": file, **fields}))

    def set_rules(self, branches=None, bypass=(), **rules):
        given = [{"type": kind, "parameters": parameters} for kind, parameters in rules.items()]
        self.hub.set_rules(self.name, given, branches, bypass)

    def bot(self, permissions=ALL_SCOPES):
        """The GITHUB_TOKEN of a run that has just started."""
        self.workflow("bot.yml", on={"schedule": []}, permissions=permissions)
        return Caller(
            self, self.hub.start_run(self.hub.trigger(self.name, "bot.yml").id)["GITHUB_TOKEN"]
        )

    def app(self, permissions, **more):
        """The token of a new App that is installed here."""
        app = self.hub.add_app(f"App {next(_numbers)}", permissions, **more)
        self.hub.install_app(app, self.name)
        return Caller(self, App(self.url, app.id, app.pem, self.clock).token_for(self.name)())

    @property
    def state(self):
        return self.hub._store.state

    def queued(self):
        return [run for run in self.hub.runs(self.name) if run.status == "queued"]

    def tip(self, branch):
        return self.repo.bare.branch(branch)

    @property
    def clone(self):
        clone = GitDir.create(self.folder / "clone.git")
        (clone.path / "objects/info/alternates").write_text(f"{self.repo.git_dir}/objects\n")
        return clone

    def commit(self, branch, files, message="Change files", parent="main", into=None):
        """Commit on `branch`, made from `parent` if new: on the hub's disk, or `into` a clone."""
        start = self.tip(branch) or (parent and self.tip(parent))
        lines = [f"commit refs/heads/{branch}", "mark :1"]
        lines += ["committer writer <writer@example.com> 1700000000 +0000", _data(message)]
        lines += [f"from {start}"] if start else []
        lines += [f"M 644 inline {path}\n{_data(text)}" for path, text in files.items()]
        script = "\n".join([*lines, "", "get-mark :1", ""]).encode()
        return (into or self.hosted).run("fast-import", "--quiet", "--force", stdin=script).text


def _data(text):
    return f"data {len(text.encode())}\n{text}"


@contextmanager
def open_site(folder, name="owner/project", clock=None):
    clock = clock or VirtualClock()
    hub = Hub(folder / "hub", clock)
    # Loading certificates takes longer than most tests, and loopback needs none.
    with hub.serve() as url, httpx.Client(verify=False, trust_env=False) as http:
        yield Site(hub, url, http, clock, folder / "hub", name)
