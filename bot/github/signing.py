"""GitHub signs a commit that a bot makes through its API, if it names no author or committer."""

from collections.abc import Sequence

from bot.github.client import Client
from bot.github.identity import Identity

SIGNERS_EMAIL = "noreply@github.com"  # the committer's, in what GitHub has signed


def can_sign(identity: Identity) -> bool:
    return identity.login.endswith("[bot]")


def signed_commit(client: Client, tree: str, parents: Sequence[str], message: str) -> str | None:
    """A new commit of objects that GitHub has already. None if it did not sign it."""
    made = client.insist("POST", "/git/commits", tree=tree, parents=list(parents), message=message)
    return str(made["sha"]) if (made.get("verification") or {}).get("verified") else None
