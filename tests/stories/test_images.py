"""Agents see an issue as its readers do: with its images, and without its HTML comments."""

import struct

import pytest

from bot.agents.planning_replies import PrdOrQuestion
from bot.agents.qa import Review
from bot.github.images import MAX_BYTES, MAX_IMAGES
from tests.stories.scripted import reads, stories, writes


def png(side=1):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, side)


def labelled(factory, body, by="maintainer"):
    factory.script.plans.append(stories("a"))
    goal = factory.goal(factory.site.user(by).open_issue("A new look", body=body)["number"])
    goal.label()
    return goal


def shown(factory, reply_type):
    return [image.content for image in factory.script.asked_for(reply_type)[-1].images]


@pytest.mark.parametrize("markup", ["![mock-up]({})", '<img width="40" alt="x" src="{}" />'])
def test_an_image_in_a_goal_reaches_the_planner_the_dev_agent_and_qa(factory, markup):
    in_the_room = []

    def looks(assignment, room):
        in_the_room.extend(it.read_bytes() for it in room.shared_folder.glob("*.png"))
        return writes({"a.txt": "a\n"})(assignment, room)

    factory.script.dev["a"] = [looks]

    goal = labelled(factory, "Like this: " + markup.format(factory.hub.upload(png())))

    assert goal.done
    assert shown(factory, PrdOrQuestion) == in_the_room == shown(factory, Review) == [png()]
    assert "image-1.png" in factory.script.dev_prompts["a"][0]


def test_an_image_in_a_writers_comment_counts_and_a_strangers_does_not(factory):
    factory.configure(merge="after-approval")
    task = labelled(factory, "A new look.").task("a")
    factory.script.will_say(reads(wants_a_change=True))

    task.reply(f"Like this: ![]({factory.hub.upload(png(2))})", by="stranger")
    task.reply(f"Like this: ![]({factory.hub.upload(png(3))})")

    assert shown(factory, Review) == [png(3)]
    factory.allow("waits for approval", "passing this on")


def test_the_image_of_a_strangers_goal_is_not_shown_and_the_owner_is_told(factory):
    goal = labelled(factory, f"![]({factory.hub.upload(png())})", by="stranger")

    assert not any(query.images for query in factory.script.queries)
    assert any("without write access" in it for it in goal.comments)
    factory.allow("approv")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"<svg/>", "no PNG, JPEG, GIF or WebP"),
        (png() + bytes(MAX_BYTES), "over 3.5 MB"),
        (png(9000), "8,000 pixels"),
        (None, "only an image that was uploaded to GitHub"),
    ],
    ids=["format", "bytes", "pixels", "elsewhere"],
)
def test_the_person_is_told_once_of_an_image_that_cannot_be_read(factory, content, why):
    url = factory.hub.upload(content) if content else f"{factory.site.url}/elsewhere.png"

    goal = labelled(factory, f"![]({url})")

    assert goal.done
    assert shown(factory, PrdOrQuestion) == []
    factory.expect(why)


def test_their_number_is_limited(factory):
    body = "\n".join(f"![]({factory.hub.upload(png(n + 1))})" for n in range(MAX_IMAGES + 1))

    labelled(factory, body)

    assert len(shown(factory, PrdOrQuestion)) == MAX_IMAGES
    factory.expect(f"at most {MAX_IMAGES} images")


def test_a_templates_comments_and_its_context_section_stop_nothing(factory):
    goal = labelled(factory, "<!-- Say it briefly. -->\nA new look.\n\n### Context\n\nNode.js\n")

    assert goal.done
    assert "Say it briefly." not in factory.script.asked_for(PrdOrQuestion)[0].prompt
