"""What others do to a repository while the factory works in it."""

PURGED = "customers.csv"


class OutsideCheck:
    """A service that reports on each commit of a task: slowly, and at times wrongly at first."""

    def __init__(self, factory, chance):
        self.site, self.chance, self.due = factory.site, chance, {}
        self.service = factory.site.user("writer")

    def step(self):
        for commit in self.site.hosted.refs("refs/heads/factory/task-").values():
            if commit not in self.due:
                false_alarm = ["failure"] if self.chance.random() < 0.2 else []
                self.due[commit] = ["pending", *false_alarm, "success"]
                self._report(commit)
        for commit, states in self.due.items():
            if states and self.chance.random() < 0.3:
                self._report(commit)

    def _report(self, commit):
        state = self.due[commit].pop(0)
        self.service.do("POST", f"/statuses/{commit}", state=state, context="preview")


class Meddler:
    """A person who cancels a run or re-runs one, or deletes the status comment."""

    def __init__(self, factory, chance):
        self.factory, self.chance, self.due = factory, chance, []
        factory.hub.observers.append(self._watch)

    def _watch(self, call):
        if call.login != "maintainer" and self.chance.random() < 0.01:
            self.due.append(self.chance.choice(["cancel", "rerun", "delete"]))

    def step(self):
        factory, how = self.factory, self.due.pop() if self.due else None
        person, goal = factory.site.maintainer, factory.ledger.goals.get(1)
        if how in ("cancel", "rerun"):
            run = self.chance.choice(factory.hub.runs())
            person.status("POST", f"/actions/runs/{run.id}/{how}")
        elif how and goal and not goal.ended_at and (status := goal.outbox.receipt("status")):
            person.status("DELETE", f"/issues/comments/{status}")


class ForcePush:
    """A person who pushes a file by mistake, and later purges it as `git filter-repo` would."""

    def __init__(self, factory, chance):
        self.factory, self.steps_left = factory, chance.randrange(1, 50)
        factory.push({PURGED: "a mistake\n"})

    def step(self):
        self.steps_left -= 1
        if self.steps_left == 0:
            self.purge()

    def purge(self):
        git, parents = self.factory.site.hosted.run, ()
        for commit in git("rev-list", "--reverse", "--first-parent", "main").text.split():
            entries = git("ls-tree", commit).text.split("\n")
            kept = "".join(f"{it}\n" for it in entries if not it.endswith(PURGED))
            tree = git("mktree", stdin=kept.encode()).text
            message = git("log", "-1", "--format=%B", commit).stdout
            parents = ("-p", git("commit-tree", *parents, tree, stdin=message).text)
        self.factory.force_push(parents[1])

    @property
    def was_undone(self):
        history = self.factory.site.hosted.run("log", "main", "--", PURGED).text
        return self.steps_left <= 0 and bool(history)
