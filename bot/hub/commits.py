"""Commits that GitHub writes itself, and when it signs them."""

from collections.abc import Sequence

from bot.hub.access import Visit
from bot.hub.bare import HEADS, Signature
from bot.hub.refusals import Refusal

# No key made this. A commit counts as verified because the hub remembers that it wrote it.
_SIGNATURE = "-----BEGIN PGP SIGNATURE-----\n\ndGhlIGh1Yg==\n-----END PGP SIGNATURE-----\n"


def identity(visit: Visit, login: str) -> Signature:
    return Signature(login, visit.store.state.users[login].email, visit.store.now())


def write_signed(visit: Visit, tree: str, parents: Sequence[str], message: str, login: str) -> str:
    people = identity(visit, login), Signature.of_github(visit.store.now())
    commit = visit.bare.write_exactly(tree, parents, message, people, _SIGNATURE)
    visit.repo.signed_commits.add(commit)
    return commit


def create(
    visit: Visit,
    tree: str,
    parents: Sequence[str],
    message: str,
    author: Signature | None,
    committer: Signature | None,
    signature: str | None,
) -> str:
    """GitHub signs only for a bot, and only if the request says nothing of who made the commit."""
    visit.need_write("contents", hidden=True)
    if not visit.bare.refs(HEADS):
        raise Refusal(409, "Git Repository is empty.")
    if not visit.bare.has_tree(tree):
        raise Refusal(422, "Tree SHA does not exist")
    if not all(map(visit.bare.commit, parents)):
        raise Refusal(422, "Parent SHA does not exist or is not a commit object")
    if visit.actor.grant and not (author or committer or signature):
        return write_signed(visit, tree, parents, message, visit.actor.login)
    author = author or identity(visit, visit.actor.login)
    people = author, committer or author
    return visit.bare.write_exactly(tree, parents, message, people, signature)
