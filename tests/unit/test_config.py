import json
import re
from pathlib import Path

import pytest

from bot.config import Config, Models, parse_config
from bot.config.roles import ROLES
from bot.config.schema import forms_of, schema, schema_file
from bot.errors import BadInput

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("text", [None, "", "# nothing\n", "checks:\n"])
def test_nothing_means_the_defaults(text):
    assert parse_config(text) == Config()


def test_one_command_needs_no_list():
    assert parse_config("checks: pytest -q").checks == ("pytest -q",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_stories: 11", "max_stories: Input should be less than or equal to 10"),
        ("\nchekcs: [pytest]", "factory.yml, line 2: chekcs: Unknown key. Did you mean `checks`"),
        ("models:\n  codx: a", "line 2: models.codx: Unknown key. Did you mean `codex`"),
        ("services:\n  db:\n    prot: 1", "line 3: services.prot: .*`port`"),
        ("services:\n  - image: a", "line 2: services: The key `port` is missing"),
        ("engine: [codex, claude]", "Did you mean `claude-code`"),
        ("\nchecks:\xa0a", "line 2: Replace the no-break space"),
        ("effort:\n  qa: hihg", "line 2: effort.qa: Must be `low`, .* or `max`.* mean `high`"),
        ("effort: {cdoex: low}", "effort.cdoex: Unknown key. Did you mean `codex`"),
        ("effort: high", "effort: Must be `key: value` lines"),
        ("engine: []", "engine: The list must not be empty"),
        ("network: pubic", "Must be `public`, `none` or a list.* Did you mean `public`"),
        ("network:\n- a.org\n- http://b", "line 3: network: 'http://b' is not a valid name.$"),
        ("\nnetwork: [None, a.org]", "line 2: network: `none` allows nothing"),
        ("network: [public, none]", "network: `none` allows nothing"),
        ("checks:\n- echo a: b", "line 2: checks: Must be text. Put .* in quotes"),
        ("checks:\n- ! grep TODO", "line 2: .* as a tag"),
        ("env:\n  A-B: 1", "line 2: env.A-B: 'A-B' is not a valid name"),
        ("env: {A: [1]}", "env.A: Must be text"),
        ("max_stories: 1\nMax-Stories: 2", "line 2: `max_stories` is given twice, first on line 1"),
        ("max_stories: true", "Must be a whole number, not 'true'"),
        ("budget_usd: 1,200", "Must be a number"),
        ("\nchecks: é".encode("cp1252"), "line 2: This is not UTF-8"),
        ("\nchecks: \x01", "line 2: .* U.0001"),
        pytest.param("#" * 50_001, "longer than 50,000", id="long"),
        pytest.param("checks: " + "[" * 9000, "20 levels", id="deep"),
        ("env: &a {<<: *a}", "Aliases expand"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)),
            "Aliases expand",
            id="bomb",
        ),
        ("engine: command", "line 1: `engine: command` needs `command`"),
        ("checks: [a\nb: c", "line 2: This is not valid YAML.* from line 1"),
        ("- a list", "key: value"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_config(text)


def test_a_protected_pattern_that_cannot_be_read_is_refused():
    with pytest.raises(BadInput, match="protected"):
        parse_config("protected: ['[z-a]']")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_encoding_and_line_ends_do_not_matter(encoding):
    saved = "checks: |\r\n  echo 你好\r\n  true\r\n".encode(encoding)
    assert parse_config(saved) == Config(checks=["echo 你好\ntrue\n"])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("\ufeffMax-Stories: '3'\napprovePlan: 'Yes'", {"max_stories": 3, "approve_plan": True}),
        ("merge: After_Approval\nchecks: CI", {"merge": "after-approval", "checks": "ci"}),
        ("checks: [true, null, '']\nimage: 3.10", {"checks": ["true"], "image": "3.10"}),
        ("env: {on: off, a_B: 010, C: }", {"env": {"on": "off", "a_B": "010", "C": ""}}),
        ("models: {QA: My_Model, pm: }\nchecks: ''", {"models": {"qa": "My_Model"}}),
        ("prices: {A-b: {Input: 1, output: '2'}}", {"prices": {"A-b": {"input": 1, "output": 2}}}),
        ("network: Public", {"network": "public"}),
        ("network: [PUBLIC, mirror:8080]", {"network": ["public", "mirror:8080"]}),
        ("network: a.org", {"network": ["a.org"]}),
        (
            "services: {a: &a {Image: x, port: 1, env: }, b: {<<: *a, port: 2}}",
            {"services": [{"image": "x", "port": 1}, {"image": "x", "port": 2}]},
        ),
    ],
)
def test_it_is_read_as_it_was_meant(text, settings):
    assert parse_config(text) == Config(**settings)


@pytest.mark.parametrize("role", ROLES)
def test_each_role_has_an_effort_of_its_own(role):
    config = parse_config(f"effort: {{{role}: X-High}}")
    efforts = {name: config.model_for(name).effort for name in ROLES}
    assert efforts == dict.fromkeys(ROLES, "medium") | {"triage": "low"} | {role: "xhigh"}


@pytest.mark.parametrize(
    ("names", "effort"),
    [
        (
            "claude-opus-4-5-20251101 claude-sonnet-4-6 claude-haiku-5-5 claude-fable-5 opus",
            "medium",
        ),
        ("us.anthropic.claude-opus-5-6 gpt-5-pro gpt-6.1-sol o1 o4-mini ft:gpt-5.5:a::1", "medium"),
        ("claude-haiku-4-5 claude-sonnet-4-5 claude-opus-4-1 claude-opus-4-20250514 haiku", None),
        ("claude-3-7-sonnet-latest gpt-4.1 gpt-4o gpt-35-turbo chatgpt-4o-latest my-model", None),
        ("gpt-5.2-chat-latest o1-mini o1-preview o3-deep-research", None),
    ],
)
def test_no_default_effort_goes_to_a_model_that_would_refuse_it(names, effort):
    for name in names.split():
        assert Config(models=Models(qa=name)).model_for("qa").effort == effort
        assert Config(models=Models(qa=name), effort={"qa": "low"}).model_for("qa").effort == "low"


def test_the_same_content_is_parsed_once():
    assert parse_config(b"max_stories: 2") is parse_config(b"max_stories: 2")


def test_the_committed_schema_is_the_model_s():
    committed = json.loads((DOCS / "factory.schema.json").read_text())
    assert committed == json.loads(schema_file()), "Run `make schema`."


def test_the_schema_describes_each_key_and_has_the_short_forms():
    for part in (schema(), *schema()["$defs"].values()):
        assert all(rule["description"] for rule in part.get("properties", {}).values())
    for key in ("setup", "checks", "engine", "packages", "protected", "network"):
        kinds = {form["type"] for form in forms_of(schema()["properties"][key])}
        assert kinds == {"string", "array", "null"}


def test_the_manual_lists_each_key():
    table = (DOCS / "config.md").read_text().partition("\n## Keys\n")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == set(Config.model_fields)


def test_an_argument_of_a_service_may_be_empty():
    config = parse_config('services: [{image: redis, port: 6379, command: [--save, ""]}]')
    assert config.services[0].command == ("--save", "")
