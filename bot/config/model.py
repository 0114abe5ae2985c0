"""The keys of the config. Their descriptions are what an editor shows."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator
from pydantic_core import PydanticCustomError

from bot.config.providers import Provider
from bot.config.registry import Registry
from bot.config.roles import (
    OWN_PROVIDER,
    Efforts,
    ModelChoice,
    Models,
    Providers,
    Role,
    can_serve,
    choose,
)
from bot.frozen import Frozen

MAX_STORIES = 10


def _one_or_more(item: object) -> BeforeValidator:
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=item | list[item],  # type: ignore[valid-type]
    )


def _without_names(value: object) -> object:
    """Workflows and compose files give each service a name."""
    return list(value.values()) if isinstance(value, dict) else value


def _host_as_list(value: object) -> object:
    return [value] if isinstance(value, str) and "." in value else value


def _checked_network(network: Network) -> Network:
    """Validate `network`. In a list too, `public` and `none` are choices and not hosts."""
    if isinstance(network, str):
        return network
    entries = tuple(it.lower() if it.lower() in ("public", "none") else it for it in network)
    if "none" in entries and set(entries) != {"none"}:
        raise ValueError("`none` allows nothing, so it cannot stand beside other entries")
    return entries


def _misfit(key: str, cause: str) -> PydanticCustomError:
    return PydanticCustomError("misfit", "{cause}", {"key": key, "cause": cause})


def _checked_glob(glob: str) -> str:
    try:
        GitIgnoreSpec.from_lines([glob])
    except (ValueError, re.error) as error:
        raise ValueError(f"{glob!r} is not a pattern as .gitignore has them") from error
    return glob


Glob = Annotated[str, AfterValidator(_checked_glob)]
EngineName = Literal["claude-code", "codex", "command"]
ShellCommands = Annotated[tuple[str, ...], _one_or_more(str)]
Names = Annotated[tuple[Annotated[str, Field(pattern=r"\S")], ...], _one_or_more(str)]


def _build_pattern_field(pattern: str) -> Any:
    r"""Return a field whose JSON schema spells out `\w` in the character classes of `pattern`.

    llama.cpp compiles the patterns of reply schemas to a grammar, and rejects that escape.
    Validation keeps it, because stored plans may contain names with non-ASCII letters.
    """
    schema_pattern = pattern.replace(r"\w", "A-Za-z0-9_")
    return Field(pattern=pattern, json_schema_extra={"pattern": schema_pattern})


Package = Annotated[str, _build_pattern_field(r"^[A-Za-z0-9][\w.+:=~-]*$")]
Image = Annotated[str, _build_pattern_field(r"^[a-z0-9][\w./:@-]*$")]
Host = Annotated[str, Field(pattern=r"^(\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Variables = Mapping[
    VariableName, Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]
]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MergePolicy = Literal["auto", "after-approval"]
Network = Literal["public", "none"] | tuple[Host, ...]
# Without a dot, a word on its own is more likely a misspelt choice than a host.
_LoneHost = Annotated[str, Field(pattern=r"\.")]


class Price(Frozen):
    """US dollars for a million tokens."""

    input: Rate = Field(description="For tokens sent.")
    output: Rate = Field(description="For tokens received.")
    cache_read: Rate | None = Field(
        default=None, description="For tokens read from the cache. If absent, the price of `input`."
    )
    # Twice is the most that any provider asks.
    cache_write: Rate | None = Field(
        default=None, description="For tokens written to the cache. If absent, twice `input`."
    )


class Service(Frozen):
    image: str = Field(description="The container's image, such as postgres:17.")
    port: int = Field(ge=1, le=65_535, description="The port that it listens on.")
    env: Variables = Field(default={}, description="Variables for the container.")
    command: tuple[str, ...] = Field(
        default=(), description="The command to run in place of the image's own."
    )


class Config(Frozen):
    """App Factory's .github/factory.yml."""

    setup: ShellCommands | None = Field(
        default=None,
        description="Shell commands that run before the agent and before the checks. If absent, the"
        " goal's plan proposes them.",
    )
    checks: Literal["ci"] | ShellCommands | None = Field(
        default=None,
        union_mode="left_to_right",
        description="Shell commands that must pass before a merge, or `ci` to let your CI decide."
        " If absent, the goal's plan proposes them.",
    )
    engine: Annotated[tuple[EngineName, ...], Field(min_length=1), _one_or_more(EngineName)] = (
        Field(
            default=("claude-code",),
            description="The program that writes the code. In a list, the first is the default.",
        )
    )
    command: tuple[str, ...] = Field(
        default=(), description="The program and its arguments, for `engine: command`."
    )
    review: Literal["model", "read", "checks"] = Field(
        default="model",
        description="With `model`, QA runs what was built. With `read`, it only reads the change."
        " With `checks`, there is no QA.",
    )
    fail_first: Literal["report", "require", "off"] = Field(
        default="report",
        description="Whether a patch's tests must fail without the patch. `report` shows the"
        " result, `require` rejects the patch unless they fail, and `off` skips the run.",
    )
    sandbox: Literal["docker", "host"] = Field(
        default="docker",
        description="`docker` runs agents and checks in a container that holds no secrets. `host`"
        " runs them on the machine, with no isolation.",
    )
    image: str | None = Field(
        default=None,
        description="The Docker image in which agents and checks run. If absent, the goal's plan"
        " proposes one, or the repository's files decide.",
    )
    packages: Annotated[tuple[Package, ...], _one_or_more(Package)] | None = Field(
        default=None,
        description="System packages to install in the image. If absent, the plan proposes them.",
    )
    services: Annotated[
        tuple[Service, ...],
        BeforeValidator(_without_names, json_schema_input_type=list[Service] | dict[str, Service]),
    ] = Field(
        default=(),
        description="Containers, such as a database, that the checks reach on localhost.",
    )
    env: Variables = Field(
        default={},
        description="Environment variables for agents and checks. Do not put secrets here.",
    )
    pass_env: Annotated[tuple[VariableName, ...], _one_or_more(VariableName)] = Field(
        default=(),
        description="With `sandbox: host`, the names of variables that agents and checks may see.",
    )
    network: Annotated[
        Network,
        AfterValidator(_checked_network),
        BeforeValidator(_host_as_list, json_schema_input_type=Network | _LoneHost),
    ] = Field(
        default="public",
        description="What agents and checks may reach: `public`, `none`, a list of hosts, or"
        " [public, HOST].",
    )
    registries: tuple[Registry, ...] = Field(
        default=(),
        description="Private registries and git hosts that agents and checks may read from.",
    )
    max_stories: int = Field(
        default=6,
        ge=1,
        le=MAX_STORIES,
        description="The most stories that the planner may split a goal into.",
    )
    max_parallel: int = Field(
        default=5, ge=1, description="How many jobs may run at once in the repository."
    )
    start_early: bool = Field(
        default=True,
        description="Whether a task may start before the tasks that it depends on are merged.",
    )
    busy_base: Literal["ask", "merge-and-test"] = Field(
        default="ask",
        description="What to do when people push faster than the checks run. `ask` stops and asks"
        " you. `merge-and-test` merges a task if the new commits touch none of its files, and then"
        " tests the result.",
    )
    on_red: Literal["repair", "revert", "report"] = Field(
        default="repair",
        description="What to do when a merged task breaks your CI on the default branch.",
    )
    max_bounces: int = Field(
        default=3,
        ge=1,
        description="How many times a task may be rejected before the factory stops and asks you.",
    )
    budget_usd: Dollars = Field(
        default=25, description="The most that one goal may spend on model calls, in US dollars."
    )
    daily_budget_usd: Dollars | None = Field(
        default=None,
        description="The most that all goals together may spend in one day (UTC), in US dollars.",
    )
    prices: Mapping[str, Price] = Field(
        default={},
        description="Your own prices for each model, in US dollars for a million tokens.",
    )
    approve_plan: bool = Field(
        default=False, description="Wait for `/factory approve` before making sub-issues."
    )
    merge: MergePolicy = Field(
        default="auto",
        description="With `after-approval`, someone with write access must approve each merge.",
    )
    merge_for_strangers: MergePolicy = Field(
        default="after-approval",
        description="The same choice as `merge`, for an issue whose author has no write access.",
    )
    trusted_bots: Annotated[tuple[str, ...], _one_or_more(str)] = Field(
        default=(),
        description="Bots whose labels, comments and reviews count, such as triage-app[bot].",
    )
    land: Literal["default-branch", "goal-branch"] = Field(
        default="default-branch", description="`goal-branch` gives you one pull request for a goal."
    )
    protected: Annotated[tuple[Glob, ...], _one_or_more(Glob)] = Field(
        default=(),
        description="Paths, in gitignore syntax, that change only with a person's approval.",
    )
    titles: Literal["auto", "plain", "conventional"] = Field(
        default="auto",
        description="The form of titles. `conventional` is as in `feat: add it`, and `auto` follows"
        " the repository.",
    )
    sign_off: bool = Field(default=False, description="Add `Signed-off-by` to every commit.")
    ignore_checks: Names = Field(
        default=(),
        description="Names or globs of CI checks that the factory neither waits for nor fixes.",
    )
    hold_labels: Names = Field(
        default=("do-not-merge", "hold", "on-hold", "wip"),
        description="Labels that stop a merge, on a pull request, its task or its goal.",
    )
    models: Models = Field(default=Models(), description="The model of each agent.")
    effort: Efforts = Field(
        default=Efforts(),
        description="How hard each agent thinks. If absent, `medium`, or `low` for triage,"
        " if the model supports it.",
    )

    provider: Provider | Providers | None = Field(
        default=None,
        description="Who serves the models, for all roles or for each. If absent, a model's name"
        " decides between Anthropic and OpenAI.",
    )
    oidc: bool | None = Field(
        default=None,
        description="Whether `init` lets the workflow sign in to the provider with GitHub's OIDC"
        " token. If absent, it does for Bedrock and Vertex.",
    )

    def model_for(self, role: Role) -> ModelChoice:
        return choose(role, self.models, self.effort, self.provider)

    @property
    def has_qa_agent(self) -> bool:
        return self.review != "checks"

    @property
    def checks_in_words(self) -> tuple[str, ...]:
        return ("the repository's own CI",) if self.checks == "ci" else self.checks or ()

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if "command" in self.engine and not self.command:
            raise _misfit("engine", "`engine: command` needs `command`, such as [my-agent, --yes]")
        if self.sandbox == "docker" and self.pass_env:
            raise _misfit(
                "pass_env", "`pass_env` needs `sandbox: host`: a clean room holds no secrets"
            )
        for registry in self.registries:
            if registry.secret in self.pass_env:
                raise _misfit(
                    "pass_env",
                    f"`pass_env` would hand rooms {registry.secret}, a registry's secret",
                )
        for role, usual in OWN_PROVIDER.items():
            named = getattr(self.provider, role, None)
            if named and not can_serve(named, role):
                raise _misfit(
                    "provider", f"`{named}` cannot serve `{role}`: use one like `{usual}`"
                )
        if self.sandbox == "host" and self.services:
            raise _misfit("services", "`services` need `sandbox: docker`")
        return self
