"""The hub's folder: its state, its repositories, and the one lock over both."""

import secrets
import threading
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue

from pydantic import ValidationError

from bot.clock import Clock
from bot.errors import BadInput
from bot.hub import rules
from bot.hub.bare import HEADS, BareRepository, write_atomically
from bot.hub.faults import Faults
from bot.hub.state import VERSION, RepositoryState, State, User
from bot.versioning import refuse_if_newer

Delivery = tuple[str, dict[str, str], bytes]  # a webhook's URL, headers and body


@dataclass(frozen=True)
class Repository:
    state: RepositoryState
    bare: BareRepository

    @property
    def git_dir(self) -> Path:
        return self.bare.git.path


class Store:
    def __init__(self, folder: Path, clock: Clock) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds tokens
        self.folder = folder.resolve()
        self.clock = clock
        self.lock = threading.RLock()
        self.url = ""  # set while the hub is served
        self.faults: Faults | None = None
        self.max_query_nodes: int | None = None  # past which a GraphQL query times out
        self.outbox: SimpleQueue[Delivery | None] = SimpleQueue()  # None ends the deliveries
        self._state_file = self.folder / "state.json"
        self._request_log = self.folder / "requests.log"
        self._bare: dict[str, BareRepository] = {}
        self.state = self._load()
        for run in self.state.runs.values():  # the folder may have been moved
            run.event_path = self.folder / "events" / run.event_path.name
        self._request_log.touch()
        lines = self._request_log.read_text().splitlines()
        self.requests = Counter(line.partition(" ")[0] for line in lines)

    def _load(self) -> State:
        try:
            content = self._state_file.read_bytes()
        except FileNotFoundError:
            return State()
        refuse_if_newer(self._state_file, content, VERSION)
        try:
            return State.model_validate_json(content).model_copy(update={"version": VERSION})
        except ValidationError as error:
            raise BadInput(
                f"{self._state_file} is damaged. Move its folder away to start afresh."
            ) from error

    def save(self) -> None:
        write_atomically(self._state_file, self.state.model_dump_json().encode())

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock:
            yield
            self.save()

    def log_request(self, login: str, summary: str) -> None:
        """One appended line, so that counting a read does not rewrite the state."""
        with self.lock, self._request_log.open("a") as log:
            self.requests[login] += 1
            log.write(f"{login} {summary}\n")

    def now(self) -> datetime:
        return self.clock.now().replace(microsecond=0)

    def new_id(self) -> int:
        self.state.last_id += 1
        return self.state.last_id

    def new_listed_id(self) -> int:
        """The id of something that lists may be slow to show."""
        self.may_lag(new := self.new_id())
        return new

    def may_lag(self, new: Hashable) -> None:
        if self.faults:
            self.faults.may_lag(new, self.now())

    def new_token(self, prefix: str) -> str:
        return f"{prefix}_{secrets.token_hex(18)}"

    def ensure_user(self, login: str) -> User:
        if login not in self.state.users:
            self.state.users[login] = User(id=self.new_id(), login=login)
        return self.state.users[login]

    def key(self, full_name: str) -> str:
        """A repository's present name in lower case, from any name that it has had."""
        name, known = full_name.lower(), self.state.repositories
        if name in known:
            return name
        return next((key for key, repo in known.items() if name in repo.former_names), name)

    def git_dir(self, full_name: str) -> Path:
        repo = self.state.repositories.get(self.key(full_name))
        first_name = repo.former_names[0] if repo and repo.former_names else full_name.lower()
        return self.folder / "git" / f"{first_name}.git"

    def rename(self, repo: RepositoryState, new: str) -> None:
        state, old = self.state, repo.full_name

        def renamed(names: Sequence[str]) -> list[str]:
            return [new if name == old else name for name in names]

        repo.full_name = new
        repo.former_names.append(old.lower())
        state.repositories[new.lower()] = state.repositories.pop(old.lower())
        for run in state.runs.values():
            if run.repository == old:
                run.repository = new
        for installation in state.installations.values():
            installation.repositories = renamed(installation.repositories)
        for token, grant in state.grants.items():
            changed = {"repositories": renamed(grant.repositories)}
            state.grants[token] = grant.model_copy(update=changed)

    def repository(self, full_name: str) -> Repository | None:
        key = self.key(full_name)
        if key not in self.state.repositories:
            return None
        if key not in self._bare:
            self._bare[key] = BareRepository(self.git_dir(key))
        repository = Repository(self.state.repositories[key], self._bare[key])
        self.follow_branches(repository)
        self.let_branches_lag(repository.state, repository.bare)
        return repository

    def let_branches_lag(self, repo: RepositoryState, bare: BareRepository) -> None:
        if self.faults and self.faults.may_strike("lagging_ref"):
            self.faults.see_branches(repo.id, bare.refs(HEADS), self.now(), self.state.last_id)

    def follow_branches(self, repository: Repository) -> None:
        """Bring open pull requests up to date with git, which anyone may have changed on disk."""
        changed = False
        for issue, pull in repository.state.open_pulls():
            head, base = repository.bare.branch(pull.head), repository.bare.branch(pull.base)
            if pull.merging or (head, base) == (pull.head_commit, pull.base_commit):
                continue
            changed = True
            if head is None or base is None:
                issue.closed_at = issue.updated_at = self.now()
                pull.queue_ticket = None
            else:
                pull.base_commit, pull.moved_at = base, self.now()
                if head != pull.head_commit:
                    issue.updated_at = self.now()
                rules.follow_head(repository.state, pull, head)
                repository.bare.set_pull_head(issue.number, head)
        if changed:
            self.save()
