"""Build what each job of a runner works with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bot.agents.engines import engine_for
from bot.agents.models import Models
from bot.config import Config
from bot.git import Author, Remote
from bot.github.ci import log_of
from bot.github.client import Client
from bot.github.context_issues import read_context
from bot.github.identity import ACTIONS, Identity, identity_of
from bot.github.images import Images
from bot.github.push_rules import may_bypass, push_rules_of
from bot.github.signing import SIGNERS_EMAIL, signed_commit
from bot.jobs.context import JobContext
from bot.workspace.clone import Clone, LocalRun
from bot.workspace.evidence_store import EvidenceBranch, EvidenceStore
from bot.workspace.gateway import Gateway, Reserve
from bot.workspace.rooms import rooms_for
from bot.workspace.warm_start import WarmStart


class JobContexts:
    """An `OpenContext` whose jobs share one clone and one warm start, both kept in `folder`."""

    def __init__(
        self,
        remote: Remote,
        folder: Path,
        environ: Mapping[str, str],
        local: LocalRun | None = None,
        evidence: EvidenceStore | None = None,
    ) -> None:
        self._clone = Clone(folder / "clone.git", remote, local)
        self._warm_start = WarmStart(folder / "rooms")
        self._environ = environ
        self._evidence, self._evidence_scratch = evidence, folder / "evidence.git"
        self._is_local = local is not None
        self._identity: Identity | None = None

    def close(self) -> None:
        self._warm_start.discard()

    @contextmanager
    def __call__(
        self, config: Config, client: Client, still_claimed: Callable[[], bool], reserve: Reserve
    ) -> Iterator[JobContext]:
        identity = self._identity = self._identity or identity_of(client)
        clone = self._clone
        clone.pushed.clear()
        clone.author = Author(identity.login, identity.email)
        clone.own_emails |= {identity.email, ACTIONS.email, SIGNERS_EMAIL}
        sign_off = identity.sign_off if config.sign_off else ""
        evidence = self._evidence or EvidenceBranch(
            self._evidence_scratch, clone.remote, clone.author, sign_off
        )
        images = Images(client)
        with Gateway(self._environ, config, reserve) as gateway:
            yield JobContext(
                config=config,
                clone=clone,
                open_room=rooms_for(config, gateway),
                warm_start=self._warm_start,
                gateway=gateway,
                model=Models(gateway),
                engine=partial(engine_for, config),
                still_claimed=still_claimed,
                ci_log=partial(log_of, client),
                issue=partial(read_context, client, config.trusted_bots),
                evidence=evidence,
                clock=client.clock,
                identity=identity,
                images=images.fetch,
                unseen_images=images.unseen,
                has_ci=not self._is_local,
                push_rules=partial(push_rules_of, client),
                may_bypass=partial(may_bypass, client, identity),
                sign=partial(signed_commit, client),
            )
