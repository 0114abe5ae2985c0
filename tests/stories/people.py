"""Goals and tasks as a person sees and handles them on GitHub."""

from datetime import timedelta
from urllib.parse import quote

from bot.core.model.snapshot import GO_LABEL


class Issue:
    def __init__(self, driver, number):
        self.driver, self.number = driver, number
        self.api = driver.site.maintainer
        self.path = f"/issues/{number}"

    @property
    def issue(self):
        return self.api.get(self.path)

    @property
    def open(self):
        return self.issue["state"] == "open"

    @property
    def labels(self):
        return {label["name"] for label in self.issue["labels"]}

    @property
    def comments(self):
        comments = self.api.get(f"{self.path}/comments", per_page=100)
        return [self.driver.expectations.body_of(it) for it in comments]

    @property
    def reactions(self):
        """To each comment that has one."""
        issue = self.driver.site.repo.state.issues[self.number]
        reviews = issue.pull.reviews if issue.pull else []
        comments = [*issue.comments, *(it for review in reviews for it in review.comments)]
        return {it.body: it.reactions[0].content for it in comments if it.reactions}

    def act(self, method, path, /, by="maintainer", settle=True, **body):
        self.driver.clock.sleep(timedelta(seconds=1))
        answer = self.driver.site.user(by).do(method, path, **body)
        if settle:
            self.driver.settle()
        return answer

    def close(self, reason="completed"):
        self.act("PATCH", self.path, state="closed", state_reason=reason)

    def reply(self, text, **how):
        self.act("POST", f"{self.path}/comments", body=text, **how)

    def add_label(self, label):
        self.act("POST", f"{self.path}/labels", labels=[label])

    def remove_label(self, label):
        self.act("DELETE", f"{self.path}/labels/{quote(label, safe='')}")

    def edit(self, **fields):
        self.act("PATCH", self.path, **fields)


class Goal(Issue):
    @property
    def tasks(self):
        issues = self.api.get(f"{self.path}/sub_issues", per_page=100)
        return {it["title"].split()[1]: Task(self.driver, it["number"]) for it in issues}

    def task(self, story_id):
        return self.tasks[story_id]

    @property
    def status(self):
        (status,) = (body for body in self.comments if body.startswith("## Factory status"))
        return status

    @property
    def done(self):
        return self.issue["state_reason"] == "completed" and self.comments[-1].startswith("## Done")

    def unlabel(self):
        self.remove_label(GO_LABEL)

    def label(self):
        self.add_label(GO_LABEL)

    def relabel(self):
        self.unlabel()
        self.label()


class Task(Issue):
    @property
    def branch(self):
        return f"factory/task-{self.number}"

    @property
    def pull_request(self):
        pulls = self.api.get("/pulls", state="all", head=f"owner:{self.branch}")
        assert len(pulls) <= 1
        return pulls[0] if pulls else None

    @property
    def pull_path(self):
        return f"/pulls/{self.pull_request['number']}"

    @property
    def merged(self):
        return bool(self.pull_request and self.pull_request["merged_at"])

    @property
    def changed_files(self):
        """As its pull request shows them."""
        sides = (self.pull_request[side]["sha"] for side in ("base", "head"))
        return self.driver.site.hosted.run("diff", "--name-only", "...".join(sides)).text.split()

    @property
    def reviews(self):
        return [review["body"] for review in self.api.get(f"{self.pull_path}/reviews")]

    @property
    def pull(self):
        return Issue(self.driver, self.pull_request["number"])

    @property
    def line_comments(self):
        comments = self.api.get(f"{self.pull_path}/comments")
        return [it | {"body": self.driver.expectations.body_of(it)} for it in comments]

    def review(self, event, body="", by="writer", **fields):
        return self.act(
            "POST", f"{self.pull_path}/reviews", by=by, event=event, body=body, **fields
        )

    def report(self, context, state, description=None, **how):
        """A commit status on its branch, as another service would set it."""
        path = f"/statuses/{self.driver.site.tip(self.branch)}"
        self.act("POST", path, state=state, context=context, description=description, **how)

    @property
    def blockers(self):
        return {it["number"] for it in self.api.get(f"{self.path}/dependencies/blocked_by")}

    @property
    def needs_human(self):
        return "factory:needs-human" in self.labels
