"""People and bots."""

from bot.hub import payloads
from bot.hub.access import NOT_ACCESSIBLE
from bot.hub.api import Answer
from bot.hub.refusals import Json, Refusal, not_found
from bot.hub.rest.routing import Call, Routes

routes = Routes(prefix="")

_PROFILE = ("name", "company", "blog", "location", "email", "hireable", "bio")
_JOINED = "2020-01-01T00:00:00Z"  # the hub does not note when it first met someone


@routes("GET", "/user")
def get_user(call: Call) -> Answer:
    login = call.actor.login
    if not login:
        raise Refusal(401, "Requires authentication")
    if call.actor.grant:
        raise Refusal(403, NOT_ACCESSIBLE)
    return Answer(_profile(call, login))


@routes("GET", "/users/{login}")
def get_user_by_login(call: Call) -> Answer:
    for login in call.store.state.users:
        if login.lower() == call.text("login").lower():
            return Answer(_profile(call, login))
    raise not_found()


def _profile(call: Call, login: str) -> Json:
    return {
        **payloads.account(call.store, login),
        **dict.fromkeys(_PROFILE),
        **dict.fromkeys(("public_gists", "followers", "following"), 0),
        **dict.fromkeys(("created_at", "updated_at"), _JOINED),
        "user_view_type": "public",
        "public_repos": sum(it.owner == login for it in call.store.state.repositories.values()),
    }
