import pytest

from bot.core.model.commands import Command, Verb, asks_to_hold, command_in, dollars_in, own_words


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("/factory budget 40", Command(Verb.BUDGET, "40")),
        ("\n  /Factory  BUDGET: 40\n", Command(Verb.BUDGET, "40")),
        ("`/factory help`", Command(Verb.HELP, "")),
        ("/factory", Command(Verb.HELP, "")),
        ("/factory bugdet 40", Command(None, "40")),
        ("Try\n/factory help", None),
        ("/factorys", None),
    ],
)
def test_a_command_is_on_the_first_line(text, command):
    assert command_in(text) == command


@pytest.mark.parametrize("text", ["1200", "$1,200", "1200.00 USD", "1200`", "1200\n\nThanks"])
def test_an_amount_as_people_write_it(text):
    assert dollars_in(text) == 1200


@pytest.mark.parametrize("text", ["", "0", "-5", "inf", "nan", "1e9", "12,50", "+10", "ten"])
def test_what_is_no_amount(text):
    assert dollars_in(text) is None


@pytest.mark.parametrize(
    "comment",
    [
        "> /factory cancel\n> More\n\nYes",
        "On Monday, the factory wrote:\n> Which?\n\nYes",
        "Yes\n\nAm Montag schrieb die Fabrik:\n\n> Which?",
        "Yes\n-- \nMy signature",
        "Yes\n\n-----Original Message-----\n/factory cancel",
        "Yes\n\nFrom: the factory\nSent: Monday\n\n/factory cancel",
    ],
)
def test_quotes_and_e_mail_trimmings_are_not_a_persons_own_words(comment):
    assert own_words(comment) == "Yes"


def test_code_is_kept_as_it_is():
    comment = "On that point:\n```\n>>> 1 + 1\n```"
    assert own_words(comment) == comment


def test_words_that_look_like_an_attribution_are_kept():
    assert own_words("On Postgres.\nOn Monday, the factory wrote:\n> Which?") == "On Postgres."
    assert own_words("On errors, print:\n> No such file") == "On errors, print:\n> No such file"


@pytest.mark.parametrize(
    "text",
    [
        "Please do not merge this yet, it breaks the invoices.",
        "Don\N{RIGHT SINGLE QUOTATION MARK}t merge",
        "this should not be merged",
        "Hold off until Monday",
        "/hold",
        "Wait, I want to look",
        "DNM",
        "Not ready.",
    ],
)
def test_the_usual_ways_to_say_do_not_merge(text):
    assert asks_to_hold(text)


@pytest.mark.parametrize(
    "text", ["LGTM", "Can't wait for this!", "The threshold is fine", "Merge it"]
)
def test_other_remarks_hold_nothing(text):
    assert not asks_to_hold(text)
