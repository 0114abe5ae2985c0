"""The root of GraphQL's mutations."""

from dataclasses import dataclass

from bot.hub import issues, merge_queue, payloads
from bot.hub.access import NOT_ACCESSIBLE, Actor, Visit
from bot.hub.graph.paging import Problem
from bot.hub.refusals import Refusal
from bot.hub.state import Issue, Pull
from bot.hub.store import Store


@dataclass(frozen=True)
class MutationPayload:
    client_mutation_id: str | None


@dataclass(frozen=True)
class Mutation:
    store: Store
    actor: Actor

    def enqueue_pull_request(self, input: dict[str, str]) -> MutationPayload:
        visit, issue, pull = self._pull_request(input["pullRequestId"])
        self._require_queue_permissions(visit)
        try:
            merge_queue.enqueue(visit, issue, pull, input.get("expectedHeadOid"))
        except Refusal as refusal:
            raise Problem("UNPROCESSABLE", str(refusal)) from refusal
        self.store.save()
        return MutationPayload(input.get("clientMutationId"))

    def dequeue_pull_request(self, input: dict[str, str]) -> MutationPayload:
        visit, issue, pull = self._pull_request(input["id"])
        self._require_queue_permissions(visit)
        if pull.queue_ticket is None:
            raise Problem("UNPROCESSABLE", "Pull request is not in the merge queue.")
        issues.leave_queue(visit, issue, pull)
        self.store.save()
        return MutationPayload(input.get("clientMutationId"))

    def _require_queue_permissions(self, visit: Visit) -> None:
        # GitHub does not document which of the two permissions the mutations need.
        if not (visit.can_write("pull-requests") and visit.can_write("contents")):
            person = f"{self.actor.login} does not have the correct permissions."
            raise Problem("FORBIDDEN", NOT_ACCESSIBLE if self.actor.grant else person)

    def _pull_request(self, node_id: str) -> tuple[Visit, Issue, Pull]:
        for repo in self.store.state.repositories.values():
            for issue, pull in repo.pulls():
                if payloads.node_id(pull.id) == node_id:
                    return Visit.begin(self.store, self.actor, repo.full_name), issue, pull
        message = f"Could not resolve to a node with the global id of '{node_id}'"
        raise Problem("NOT_FOUND", message)
