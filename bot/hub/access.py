"""Who is asking, and what they may do. Every repository is public."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta

from bot.hub import apps
from bot.hub.bare import HEADS, BareRepository
from bot.hub.faults import Faults, RefLag
from bot.hub.refusals import Json, Refusal, not_found
from bot.hub.state import (
    ACTIONS_BOT,
    LEVELS,
    ROLES,
    App,
    Comment,
    Grant,
    Issue,
    Pull,
    RepositoryState,
    Review,
    Run,
    Stamp,
)
from bot.hub.store import Store

NOT_ACCESSIBLE = "Resource not accessible by integration"


@dataclass(frozen=True)
class Actor:
    login: str  # empty for a request without a token
    run: Run | None = None  # set when the token is that run's GITHUB_TOKEN
    grant: Grant | None = None  # set for that token and for an installation's
    app: App | None = None  # set when the App itself signed the request

    @classmethod
    def of_run(cls, run: Run) -> Actor:
        permissions = run.workflow.permissions
        grant = Grant(login=ACTIONS_BOT, repositories=[run.repository], permissions=permissions)
        return cls(ACTIONS_BOT, run, grant)


def is_unreplicated(store: Store, token: str | None) -> bool:
    """Whether the `lagging_token` fault still hides the new installation `token`."""
    return store.faults is not None and store.faults.lags(token, store.now())


def authenticate(store: Store, token: str | None) -> Actor:
    if token is None:
        return Actor("")
    if is_unreplicated(store, token):
        raise Refusal(401, "Bad credentials")
    if token in store.state.run_tokens:
        return Actor.of_run(store.state.runs[store.state.run_tokens[token]])
    grant = store.state.grants.get(token)
    if grant and grant.expires_at and store.now() < grant.expires_at:
        return Actor(grant.login, grant=grant)
    for user in store.state.users.values():
        if user.token == token:
            return Actor(user.login)
    if token.count(".") == 2:
        app = apps.signer_of(store, token)
        return Actor(app.login, app=app)
    raise Refusal(401, "Bad credentials")


@dataclass(frozen=True)
class Visit:
    """One actor at one repository: what every operation needs to know."""

    store: Store
    actor: Actor
    repo: RepositoryState
    bare: BareRepository
    bypasser: str | None = None

    @classmethod
    def begin(cls, store: Store, actor: Actor, full_name: str) -> Visit:
        repository = store.repository(full_name)
        if repository is None:
            raise not_found()
        return cls(store, actor, repository.state, repository.bare)

    def bypassing(self) -> Visit:
        """This visit without the rules that its actor may bypass."""
        return replace(self, bypasser=self.actor.login)

    def rules_on(self, branch: str) -> list[Json]:
        return self.repo.rules_on(branch, self.bypasser)

    def stamp(self) -> Stamp:
        return Stamp(by=self.actor.login, at=self.store.now())

    def issue(self, number: int) -> Issue:
        if number in self.repo.deleted_issues:
            raise Refusal(410, "This issue was deleted")
        if number not in self.repo.issues:
            raise not_found()
        return self.repo.issues[number]

    def pull(self, number: int) -> tuple[Issue, Pull]:
        issue = self.issue(number)
        if issue.pull is None:
            raise not_found()
        return issue, issue.pull

    @property
    def faults(self) -> Faults | None:
        """People are spared, so that a test can look on as one."""
        return self.store.faults if self.actor.grant else None

    def listed[Listed: (Issue, Comment, Review, Run)](
        self, items: Iterable[Listed]
    ) -> list[Listed]:
        """The items that a list shows now, without those that a fault makes it lag behind."""
        if not (faults := self.faults):
            return list(items)
        return [item for item in items if not faults.lags(item.id, self.store.now())]

    def linked(self, issue: Issue, numbers: Iterable[int]) -> list[Issue]:
        """The sub-issues or blockers of `issue` whose link lists have caught up with."""
        others = self.listed(map(self.issue, numbers))
        if not (faults := self.faults):
            return others
        return [it for it in others if not faults.lags((issue.id, it.id), self.store.now())]

    def _lags(self) -> dict[str, RefLag]:
        return self.faults.lagging_refs(self.repo.id, self.store.now()) if self.faults else {}

    def shown_tip(self, ref: str) -> str | None:
        """Where GraphQL says that a ref is, which a fault may keep behind git."""
        lag = self._lags().get(ref)
        return lag.tip if lag else self.bare.tip(ref)

    def shown_refs(self, prefix: str) -> dict[str, str]:
        behind = {ref: lag.tip for ref, lag in self._lags().items() if ref.startswith(prefix)}
        return {
            ref: tip for ref, tip in sorted({**self.bare.refs(prefix), **behind}.items()) if tip
        }

    def shown_head(self, issue: Issue, pull: Pull) -> str:
        lag = self._lags().get(HEADS + pull.head)
        if lag and lag.tip and issue.state == "open" and pull.id <= lag.last_id:
            return lag.tip
        return pull.head_commit

    def may_follow_link_to(self, issue: Issue) -> bool:
        return not self.actor.grant or issue.number not in self.repo.hidden_issues

    def merge_state_is_unknown(self, pull: Pull) -> bool:
        delay = timedelta(seconds=self.repo.mergeability_seconds)
        if delay and pull.moved_at and self.store.now() < pull.moved_at + delay:
            return True
        return self.faults is not None and self.faults.strikes("unknown_mergeable")

    def can_read(self, scope: str) -> bool:
        return self._token_grants(scope, "read")

    def can_write(self, scope: str, role: str = "write") -> bool:
        """A bot's token needs the `scope`; a person needs the `role`."""
        if self.actor.grant:
            return self._token_grants(scope, "write")
        held = self.repo.roles.get(self.actor.login, "read")
        return bool(self.actor.login) and ROLES.index(held) >= ROLES.index(role)

    def _token_grants(self, scope: str, level: str) -> bool:
        grant = self.actor.grant
        if grant is None or self.repo.full_name not in grant.repositories:
            return level == "read"
        return LEVELS.index(grant.permissions.get(scope, "none")) >= LEVELS.index(level)

    def need_read(self, scope: str) -> None:
        if not self.can_read(scope):
            raise Refusal(403, NOT_ACCESSIBLE)

    def need_write(self, scope: str, role: str = "write", *, hidden: bool = False) -> None:
        """Refuse a caller who may not write: with 403, or with 404 where GitHub hides the route."""
        if self.can_write(scope, role):
            return
        if self.actor.grant:
            raise Refusal(403, NOT_ACCESSIBLE)
        raise not_found() if hidden else Refusal(403, "Must have admin rights to Repository.")


def scope_of(issue: Issue) -> str:
    return "pull-requests" if issue.pull else "issues"
