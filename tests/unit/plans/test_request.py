from bot.plans.request import Request, request_in


def test_an_issue_form_left_empty_asks_for_nothing():
    fields = ("Context", "Max stories", "Plan file")
    body = "### Goal\n\nAdd it\n\n" + "\n\n".join(f"### {it}\n\n_No response_" for it in fields)

    assert request_in(body) == Request()


def test_prose_in_a_context_section_is_not_taken_for_paths():
    body = """## context:
We moved to Postgres. See docs/old.md for why.
N/A
Thanks.
https://example.com/page.html
- src/db/
* `My Notes`
.github/factory.yml
"""

    request = request_in(body)
    assert request.context == ("src/db/", ".github/factory.yml")
    assert "My Notes" in request.words  # and so is read if it is there


def test_a_request_survives_the_trip_through_an_issue():
    request = Request(context=("Makefile", "a b.md"), max_stories=3, plan_file="plans/prd.json")

    assert request_in(f"Add it\n\n{request.as_sections()}") == request


def test_sections_may_be_typed_as_labels():
    text = "Do it.\nContext: a.md, Makefile, #3 #4\nSee a.md, please\n"
    text += "**Max stories**: 2\nplan file: p.json"

    assert request_in(text) == Request(("a.md", "Makefile", "#3", "#4"), 2, "p.json")
