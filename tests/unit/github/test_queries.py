"""Every list that the factory queries can be paged."""

from dataclasses import replace

import graphql
import pytest
from graphql.language import Visitor, visit

from bot.errors import Unavailable
from bot.github import queries
from bot.github.batches import about_repository
from bot.github.client import Client
from bot.github.nodes import History, Named, Page
from tests.support.hub import open_site

LIMITS = ("first", "last")
PARTS = [
    queries.goal(1, tasks=1),
    queries.pull_request(1),
    queries.peoples_pull_request(1),
    queries.landed_ci(1),
    queries.late_reviews(),
    queries.based_on(1, "main"),
    queries.history(1),
    queries.goal_stamp(1),
]
QUERIES = [
    about_repository(queries.ground(with_checks=True)),
    queries.one_issue(1),
    queries.ejections(1),
    *("\n".join([about_repository(part.selection), *part.fragments]) for part in PARTS),
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_every_list_has_a_cursor_unless_one_item_is_requested(query):
    unpaged_fields = []

    class FieldVisitor(Visitor):
        def enter_field(self, field, *_):
            sizes = [it.value.value for it in field.arguments or () if it.name.value in LIMITS]
            if sizes and sizes != ["1"]:
                names = [it.name.value for it in field.selection_set.selections]
                unpaged_fields.extend([] if "pageInfo" in names else [field.name.value])

    visit(graphql.parse(query), FieldVisitor())

    assert unpaged_fields == []


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        yield site


@pytest.fixture
def client(site):
    return Client(site.url, site.name, lambda: site.maintainer.token, site.clock)


def test_aliased_list_is_paged_once(site, client):
    site.maintainer.open_issue()
    for index in range(5):
        site.maintainer.do("PATCH", "/issues/1", title=f"Title {index}")
    connection, field = replace(queries.RENAMINGS, size=2), queries.select_issue(1)
    response = site.maintainer.read(f"{field} {{ {connection.page()} }}")
    page = History.model_validate(response["issue"]).renamings
    request_count = site.hub.requests_by("maintainer")

    lengths = [len(queries.whole(client, connection, page, field)) for _ in range(2)]

    assert lengths == [5, 5]
    assert site.hub.requests_by("maintainer") - request_count == 2


def test_list_whose_owner_is_deleted_between_pages_is_not_truncated(site, client):
    site.maintainer.open_issue(labels=["a", "b"])
    connection, field = replace(queries.LABELS, size=1), queries.select_issue(1)
    response = site.maintainer.read(f"{field} {{ {connection.page()} }}")
    page = Page[Named].model_validate(response["issue"]["labels"])
    site.hub.delete_issue(site.name, 1)

    with pytest.raises(Unavailable, match="`issue` became null"):
        queries.whole(client, connection, page, field)
