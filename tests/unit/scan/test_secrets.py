import base64
import json
import random
import textwrap
import time

import pytest

from bot.scan.secrets import redacted, secrets_in

NOISE = "aB3dE6gH9"
HEADER, FOOTER = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
BODY = ["M" + NOISE * 7, "Q" + NOISE * 7]
KEY = "\n".join([HEADER, *BODY, FOOTER])


@pytest.mark.parametrize(
    "token",
    [
        *(start + NOISE * 4 for start in ("ghp_", "sk-ant-api03-", "xoxb-12-", "AIza", "npm_")),
        *(start + NOISE * 7 for start in ("sk_live_", "pypi-AgE", "github_pat_")),
        "hooks.slack.com/services/T01/B01/" + NOISE * 3,
        "AKIA" + "Q" * 15 + "7",
        *(start + NOISE * 3 for start in ("ghp_xxxxxxxxx", "sk-your-key-", "sk-test-example")),
    ],
)
def test_tokens_are_found_and_redacted(token):
    assert secrets_in(f'key = "{token}"') == {token}
    assert redacted(f'key = "{token}"') == 'key = "[redacted]"'


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        json.dumps({"key": KEY}),
        " +\n".join(f'    "{line}\\n"' for line in KEY.split("\n")),
        KEY.replace(HEADER, HEADER + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n"),
    ],
)
def test_the_lines_of_a_private_key_are_found(text):
    assert secrets_in(text) == set(BODY)


@pytest.mark.parametrize(
    "text",
    [
        ".sk-circle-bounce-delay-animation, .sk-fading-circle-child12-2x {}",
        "AKIAIOSFODNN7EXAMPLE",
        *(start + "x" * 36 for start in ("ghp_", "sk-ant-api03-", "sk_live_", "npm_", "AIzaSy")),
        "AKIA" + "X" * 16,
        "ghp_" + "0" * 36,
        "sk-your-key-here, sk-proj-REPLACE_WITH_YOUR_OWN_KEY, ghp_YourPersonalAccessTokenGoesHere",
        "ghp_" + "1234567890abcdefghijklmnopqrstuvwxyz",
        "xoxb-" + "000000000000-000000000000-" + "x" * 24,
        "hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        f"{HEADER}\n{'X' * 64}\n{FOOTER}",
        "github_pat_from_the_environment, npm_config_registry, xoxb-your-bot-token-goes-here",
        f'if pem.startswith("{HEADER}"):\n    commit = "{"a1" * 20}"\nend = "{FOOTER}"',
        f"{HEADER}\n...\n{FOOTER}",
    ],
)
def test_lookalikes_may_be_pushed(text):
    assert secrets_in(text) == set()


def prefixed(prefix):
    return lambda key: "\n".join(prefix.format(n) + line for n, line in enumerate(key.split("\n")))


FORMS = {
    "file": lambda key: key,
    "crlf": lambda key: key.replace("\n", "\r\n"),
    "one line": lambda key: key.replace("\n", " "),
    "no breaks": lambda key: key.replace("\n", ""),
    "json": json.dumps,
    "json twice": lambda key: json.dumps(json.dumps(key)),
    "json of php": lambda key: json.dumps(key).replace("/", r"\/"),
    "json of .net": lambda key: json.dumps(key).replace("+", r"\u002B"),
    "xml": lambda key: key.replace("\n", "&#10;"),
    "source": lambda key: " +\n".join(f'    b"{line}\\n"' for line in key.split("\n")),
    "encrypted": lambda key: key.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: A,0B\n\n", 1),
    "diff": prefixed("+"),
    "pytest": prefixed("E       "),
    "grep": prefixed("keys/server.pem:{}:"),
    "log": prefixed("2026-01-01T10:00:00.{}Z web_1 | "),
    "colour": prefixed("\x1b[31m"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("footer", [[FOOTER], []], ids=["whole", "cut off"])
@pytest.mark.parametrize("width", [16, 64, 76])
def test_a_key_goes_in_any_form_and_the_text_around_it_stays(form, footer, width):
    chance = random.Random(width)
    for size in range(100, 130):
        lines = textwrap.wrap(base64.b64encode(chance.randbytes(size)).decode(), width)
        key = FORMS[form]("\n".join([HEADER, *lines, *footer]))

        shown = redacted(f"Before it\n{key}\nGot 42 bytes\nDone")

        assert shown.startswith("Before it\n")
        assert shown.endswith("\nGot 42 bytes\nDone")
        body = "".join(lines)
        assert not [n for n in range(len(body) - 7) if body[n : n + 8] in shown], shown


def test_a_whole_key_leaves_one_mark():
    assert redacted(json.dumps({"key": KEY, "id": 7})) == '{"key": "[redacted]", "id": 7}'


def test_a_body_far_from_its_header_goes():
    text = f'HEADER = "{HEADER}"\n' + "other = 1\n" * 100
    assert redacted(f'{text}BODY = "{BODY[0]}"') == f'{text}BODY = "[redacted]"'


def test_a_lone_header_stays_beside_a_real_key():
    text = f"It starts with `{HEADER}`, such as:\n"
    assert redacted(f"{text}{KEY}\nRefuse others.") == f"{text}[redacted]\nRefuse others."


@pytest.mark.parametrize(
    "text",
    [
        f"Accept uploads that start with `{HEADER}`. Refuse others.\n\n- The key is never logged",
        f"It starts with {HEADER} and ends with {FOOTER}.",
        f"{HEADER}\n...\n{FOOTER}",
        f"{HEADER}\n{'X' * 64}\n{FOOTER}",
        f"{HEADER}\n- RSA\n- Ed25519\n- PKCS8\n- X509v3",
        f'assert pem.startswith("{HEADER}")\nAssertionError at {"a1" * 20}',
        f"{HEADER}\nsrc/main/java/com/example/uploads/KeyUploadHandler.java",
        f"{HEADER}\ntestAcceptsUploadsThatStartWithAPrivateKeyHeader failed",
        "sk-learn-is-a-library-for-python and .sk-fading-circle-child12-2x",
        "sk-proj-REPLACE_WITH_YOUR_OWN_KEY, ghp_YourPersonalAccessTokenGoesHere",
        "github_pat_from_the_environment, xoxb-your-bot-token-goes-here, AKIAIOSFODNN7EXAMPLE",
        "hooks.slack.com/services/T00000000/B00000000/" + "X" * 24,
        *(start + "x" * 36 + "..." for start in ("ghp_", "sk-ant-api03-", "npm_", "AIzaSy")),
    ],
)
def test_what_is_no_secret_stays(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    "token", ["AIzaSyBqWzKpLmVnRt-cXdFgHjQkZwYuTsPoNb_Ml", f"sk-{NOISE * 3}EXAMPLE"]
)
def test_a_token_that_is_nearly_words_goes(token):
    assert redacted(token) == "[redacted]"


@pytest.mark.parametrize("after", [".", "...", ". Next", ".txt", "-old", ".Then", "@host/repo"])
def test_text_beside_a_token_stays(after):
    assert redacted(f"at:ghp_{NOISE * 4}{after}") == f"at:[redacted]{after}"


def test_a_token_with_dots_goes_whole_but_for_the_full_stop():
    assert redacted(f"Use ghs_1234_{NOISE}.{NOISE}-{NOISE}.{NOISE}.") == "Use [redacted]."


@pytest.mark.parametrize(
    "piece",
    [HEADER, "-----BEGIN A", "A", "A ", "\\", "sk-", "ghp_.", "abcd\n", BODY[0] + "\n", "+"],
)
def test_huge_input_is_read_in_linear_time(piece):
    text = HEADER + piece * (500_000 // len(piece))
    started = time.process_time()
    redacted(text)
    assert time.process_time() - started < 5  # quadratic work would take minutes
