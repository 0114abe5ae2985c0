"""GitHub's REST API, one module an area."""

from bot.hub.rest import (
    actions,
    apps,
    contents,
    issues,
    labels,
    pulls,
    repos,
    reviews,
    settings,
    users,
)

_AREAS = (
    repos,
    issues,
    pulls,
    reviews,
    actions,
    apps,
    contents,
    labels,
    settings,
    users,
)
OPERATIONS = [operation for area in _AREAS for operation in area.routes.operations]
