"""The labels that a repository has, whether or not an issue carries them."""

import re
from functools import partial

from bot.frozen import Frozen
from bot.hub import actions, payloads
from bot.hub.access import Visit
from bot.hub.api import Answer
from bot.hub.issues import MAX_LABEL
from bot.hub.refusals import Refusal, check_text, not_found
from bot.hub.rest.routing import Call, Routes
from bot.hub.state import GREY, Label

routes = Routes()

MAX_DESCRIPTION = 100


class NewLabel(Frozen):
    name: str
    color: str = GREY
    description: str | None = None


@routes("GET", "/labels")
def list_labels(call: Call) -> Answer:
    _need_read(call.visit)
    names = [label.name for _, label in sorted(call.visit.repo.labels.items())]
    return call.page(names, partial(payloads.label, call.visit))


@routes("GET", "/labels/{name:path}")
def get_label(call: Call) -> Answer:
    _need_read(call.visit)
    if label := call.visit.repo.labels.get(call.text("name").lower()):
        return Answer(payloads.label(call.visit, label.name))
    raise not_found()


@routes("POST", "/labels")
def create_label(call: Call) -> Answer:
    visit, new = call.visit, call.body(NewLabel)
    if not visit.can_write("pull-requests"):
        visit.need_write("issues", hidden=True)
    check_text("Label", "name", new.name, MAX_LABEL, needed=True)
    check_text("Label", "description", new.description, MAX_DESCRIPTION, needed=False)
    if not re.fullmatch(r"[0-9a-fA-F]{6}", new.color):
        raise _refused("color", "invalid")
    if new.name.lower() in visit.repo.labels:
        raise _refused("name", "already_exists")
    visit.repo.labels[new.name.lower()] = Label(id=visit.store.new_id(), **dict(new))
    shown = payloads.label(visit, new.name)
    actions.announce(visit, "label", "created", lambda: {"label": shown})
    return Answer(shown, 201)


def _need_read(visit: Visit) -> None:
    """Issues and pull requests share their labels, so either scope will do."""
    if not visit.can_read("pull-requests"):
        visit.need_read("issues")


def _refused(field: str, code: str) -> Refusal:
    return Refusal(422, "Validation Failed", [{"resource": "Label", "field": field, "code": code}])
