import random
import re

import pytest
from markdown_it import MarkdownIt

from bot.scan.outgoing import (
    incoming,
    outgoing,
    outgoing_commit,
    outgoing_description,
    outgoing_plain,
    outgoing_title,
    outgoing_verbatim,
)

BREAK = "\N{WORD JOINER}"
EXITS = [
    outgoing,
    outgoing_commit,
    outgoing_description,
    outgoing_plain,
    outgoing_title,
    outgoing_verbatim,
]


@pytest.mark.parametrize(
    ("text", "trigger"),
    [
        ("Ask @maintainer", "@maintainer"),
        ("This fixes #12", "fixes #12"),
        ("CLOSES: owner/repo#3", "CLOSES"),
        ("Resolved https://github.com/o/r/issues/3", "Resolved"),
        ("Hello\n  /factory approve", "/factory"),
        ("<!-- factory:id 0123 -->", "<!-- factory:"),
    ],
)
def test_what_github_or_the_bot_would_act_on_is_defused_but_reads_the_same(text, trigger):
    assert trigger not in outgoing(text)
    assert incoming(outgoing(text)) == text


@pytest.mark.parametrize("text", ["me@example.com", "Fix the parser", "See #12", "a / factory"])
def test_harmless_text_is_left_alone(text):
    assert outgoing(text) == text


@pytest.mark.parametrize("secret", ["ghs_1234_" + "a.b-" * 20, "sk-ant-api03-" + "a1B2" * 10])
def test_secrets_are_removed(secret):
    assert outgoing(f"key={secret} end") == "key=[redacted] end"


def test_text_fits_its_limit_after_defusing():
    assert len(outgoing("@a " * 200, limit=256)) == 256


@pytest.mark.parametrize(
    "text",
    [
        "Run `npm i @types/node`, and use `@property`.",
        "Write ``fixes #12 `now` `` there.",
        "```sh\nnpm i @types/node\ngit commit -m 'Closes #3'\n/factory approve\n```",
        "~~~python\n@cache\n~~~",
        "- One\n\n  ```\n  @cache\n  ```",
        "> ```\n> @cache\n> ```",
        "| a | b |\n| - | - |\n| `@cache` | `@types/node` |",
        "<details><summary>Log</summary>\n\n```text\n@cache\n```\n\n</details>",
        "See https://example.org and `@cache`.",
        "```\r\n@cache\r\n```",
    ],
)
def test_code_stays_byte_for_byte(text):
    assert outgoing(text) == text
    assert outgoing(f"{text}\n\nAsk @ann") == f"{text}\n\nAsk @{BREAK}ann"


@pytest.mark.parametrize(
    "text",
    [
        "`@ann",
        "`a\n\n@ann`",
        "\\`@ann`",
        "``@ann`",
        "`a` @ann `b`",
        "> ```\n@ann",
        "- ```\n\n@ann",
        "``` a`b\n@ann",
        "<div>\n`@ann`\n</div>",
        "<div>\n```\n@ann\n```",
        '<a title="`">@ann `',
        "| a | b |\n| - | - |\n| `x | @ann` |",
        "https://example.org/`x @ann `",
        "[^1]: A note\n\n    @ann",
        "`" * 81 + "x @ann" + "`" * 81,
        "<a`-@b.c> `x` @ann `y",
        "&#64;ann",
    ],
)
def test_what_only_looks_like_code_lets_no_mention_out(text):
    assert f"{BREAK}ann" in outgoing(text)


def prose_of(markdown):
    page = MarkdownIt().enable("table").render(markdown)
    return re.sub(r"<code.*?</code>", " ", page, flags=re.DOTALL)


@pytest.mark.parametrize(
    "text", ["Use `@ann and @bob` or @org/team.", "> ```\n> @ann\n> ```\n@bob"]
)
def test_no_cut_lets_a_mention_out(text):
    for limit in range(2, len(text) + 5):
        sent = outgoing(text, limit=limit)
        assert len(sent) <= limit
        assert not re.search(r"@\w", prose_of(sent))


def test_no_mix_of_markdown_lets_a_mention_out():
    parts = ["`", "``", "```", "\n", "\n\n", " ", "> ", "- ", "\\", "<p>", " @ann", " @org/team"]
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(parts, k=12))
        assert not re.search(r"@\w", prose_of(outgoing(text, limit=chance.randint(10, 60)))), text


def test_the_name_before_a_fence_does_not_let_a_mention_out():
    assert outgoing("```\n@ann\n\n```", to="bob") == f"@bob ```\n@{BREAK}ann\n\n```"


@pytest.mark.parametrize("send", EXITS)
@pytest.mark.parametrize("form", ["{}", "`{}`", "```\n{}\n```", "```\n{}"])
def test_a_marker_is_never_forged(send, form):
    assert "<!-- factory:" not in send(form.format("<!-- factory:id 0123 -->"))


@pytest.mark.parametrize("send", EXITS)
@pytest.mark.parametrize("text", ["/factory skip", "`/factory skip`", "\n **/factory skip**"])
def test_a_command_is_never_forged(send, text):
    assert "/factory" not in send(text)


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Add @types/node.", "Add `@types/node`."),
        ("(@a/b@^1.2, @c/d/e.js)", "(`@a/b@^1.2`, `@c/d/e.js`)"),
        ("See node_modules/@types/node", "See `node_modules/@types/node`"),
        ("Ask @org/team", "Ask `@org/team`"),
        ("A stray ` and @org/team", f"A stray ` and @{BREAK}org/team"),
        ("<summary>Add @types/node</summary>", f"<summary>Add @{BREAK}types/node</summary>"),
    ],
)
def test_a_package_in_prose_becomes_code_where_it_can(text, sent):
    assert outgoing(text) == sent
    assert outgoing(sent) == sent


def test_a_goals_own_text_reads_back_as_it_was():
    text = "Add @types/node with `npm i @types/node`"
    assert outgoing_verbatim(text) == f"Add @{BREAK}types/node with `npm i @types/node`"


def test_a_sub_issue_of_release_1_reads_back_as_it_did():
    body = f"Add @{BREAK}types/node and `@{BREAK}a/b`\r\n```\nfi{BREAK}xes #1\n```"
    assert incoming(body) == "Add @types/node and `@a/b`\n```\nfixes #1\n```"


@pytest.mark.parametrize("send", [outgoing_title, outgoing_commit])
@pytest.mark.parametrize(
    "title", ["Add @types/node", "Bump `@babel/core@7` (#3)", "添加 👩\u200d💻"]
)
def test_titles_and_subjects_stay_as_written(send, title):
    assert send(title) == title


@pytest.mark.parametrize("send", [outgoing_title, outgoing_commit, outgoing_plain])
@pytest.mark.parametrize("text", ["Ask @ann", "Ask `@ann`", "Ask @ann/", "Ask @a/b @ann"])
def test_titles_and_commits_notify_no_person(send, text):
    assert "@ann" not in send(text)


def test_a_commits_body_notifies_no_team():
    assert outgoing_commit("Add @a/b\n\nAsk @org/team") == f"Add @a/b\n\nAsk @{BREAK}org/team"


def test_a_title_cut_within_a_package_notifies_nobody():
    for length in range(245, 256):
        assert not re.search(r"@\w++(?!/\w)", outgoing_title("x" * length + " @ann/package"))


@pytest.mark.parametrize(
    "send", [outgoing_title, outgoing_commit, outgoing_plain, outgoing_description]
)
@pytest.mark.parametrize(
    "text", ["Fixes #1", "`Fixes #1`", "A\n\n```\nFixes #1\n```", "Fixes\n\n#1"]
)
def test_what_may_become_a_commit_message_closes_no_issue(send, text):
    assert "Fixes" not in send(text)


@pytest.mark.parametrize(
    "exit_", [outgoing_commit, outgoing_description, outgoing_plain, outgoing_title]
)
@pytest.mark.parametrize(
    "order",
    [
        *("[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "[actions skip]", "[skip-ci]"),
        *("[skip netlify]", "[CF-Pages-Skip]", "***NO_CI***", "skip-checks:true"),
        *("Co-authored-by: A <a@b.c>", "Reviewed-By : A", "on-behalf-of: org"),
        *("Release-As: 9.0.0", "BREAKING CHANGE: all", "BREAKING-CHANGE: x", "BEGIN_NESTED_COMMIT"),
    ],
)
def test_what_may_become_a_commit_message_gives_no_order_even_in_code(exit_, order):
    text = order if exit_ is outgoing_title else f"Subject\n\n```\n{order}\n```"
    sent = exit_(text)
    assert order not in sent
    assert incoming(sent) == text
    assert exit_(sent) == sent


def test_no_line_ends_a_commit_message_early():
    assert "\n---" not in outgoing_commit("Subject\n\nSee: this\n\n---\nmore")


def test_words_that_only_look_like_orders_stay():
    text = "Use rows[skip] and --sort-by: name. It is no breaking change.\n\n---"
    assert outgoing_description(text) == text
