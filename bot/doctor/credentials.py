"""The secrets, and what `GITHUB_TOKEN` cannot do where there is no App."""

import re
from collections.abc import Iterator

from bot.app.credentials import API_URL, Keyring
from bot.app.subscriptions import RegisteredApp
from bot.clock import SystemClock
from bot.config import CONFIG_PATH
from bot.doctor.inspected_repo import InspectedRepo, read_setting
from bot.doctor.report import Note, failed, passed, unchecked, warning
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY
from bot.local.preflight import providers_needed
from bot.scaffold.work_access import signs_in_with_oidc
from bot.workspace.gateway.upstream import upstream_type

USE_AN_APP = f"`factory app create`, then set the secrets {APP_ID} and {APP_PRIVATE_KEY}"
_SECRET = re.compile(r"\bsecrets(\.(?!GITHUB_TOKEN\b)|\[|: *inherit|\))")
APP_UNKNOWN = "It depends on whether there is an App, and the token may not list the secrets."


def model_key(inspected: InspectedRepo) -> Iterator[Note]:
    config = inspected.config
    for provider in providers_needed(config, planning=True):
        upstream = upstream_type(provider)
        key = upstream.secrets[0]
        if stored := next(filter(inspected.has_secret, upstream.secrets), None):
            yield passed(f"The secret {stored} is set.")
        elif signs_in_with_oidc(provider, config):
            yield passed(f"The work signs in to {provider} with GitHub's OIDC token.")
        elif not upstream.needs_a_secret:
            yield passed(f"There is no secret for {provider}, which may do without one.")
        elif provider in providers_needed(config, planning=False):
            yield failed(f"There is no secret {key}.", _set_secret(inspected, key))
        else:
            summary = f"There is no secret {key}, so each goal must bring its plan."
            yield warning(summary, _set_secret(inspected, key))


def registries(inspected: InspectedRepo) -> Iterator[Note]:
    if not inspected.config.registries:
        yield passed("The config names no private registry.")
    for registry in inspected.config.registries:
        name = registry.secret.upper()
        if name == "GITHUB_TOKEN" or inspected.has_secret(name):
            yield passed(f"{registry.url} has its secret {name}.")
        else:
            summary = f"There is no secret {name} for {registry.url}."
            yield failed(summary, _set_secret(inspected, name))


def exposure(inspected: InspectedRepo) -> Iterator[Note]:
    """Where code that an agent wrote runs beside secrets."""
    notes = [
        warning(
            f"{name} runs on the factory's branches, so agent-written code can read its secrets.",
            "Move them to an environment that only the default branch may use.",
        )
        for name, file in inspected.their_workflows.items()
        if file.runs_for_tasks and _SECRET.search(inspected.workflow_texts[name])
    ]
    if inspected.config.sandbox == "host":
        fix = f"Remove `sandbox: host` from {CONFIG_PATH}."
        notes.append(warning("Agents run on the runner itself, within reach of its secrets.", fix))
    yield from notes or [passed("Agents run in clean rooms, and no CI gives their code a secret.")]


def app(inspected: InspectedRepo) -> Iterator[Note]:
    match [name for name in (APP_ID, APP_PRIVATE_KEY) if not inspected.has_secret(name)]:
        case []:
            yield passed(f"The secrets {APP_ID} and {APP_PRIVATE_KEY} are set.")
            yield from _subscriptions(inspected)
        case [missing]:
            yield failed(
                f"Of the App's two secrets, {missing} is missing.", _set_secret(inspected, missing)
            )
        case _ if inspected.uses_server:
            yield warning(
                "The workflows are for the App server, but runners lack the App's secrets.",
                f"{_set_secret(inspected, APP_ID)}; {_set_secret(inspected, APP_PRIVATE_KEY)}",
            )
        case _:
            yield passed("There is no App, so the factory works with GITHUB_TOKEN.")


def _subscriptions(inspected: InspectedRepo) -> Iterator[Note]:
    """Only the App's own key shows its events, so this says nothing where that key is not."""
    api_url = inspected.target.api_url
    variables = Keyring.of_user(inspected.environ).complete({**inspected.environ, API_URL: api_url})
    if APP_PRIVATE_KEY not in variables:
        return
    registered = RegisteredApp.from_environment(variables, SystemClock())
    if registered and (unsubscribed := registered.unsubscribed()):
        yield warning(*unsubscribed)


def pull_requests(inspected: InspectedRepo) -> Iterator[Note]:
    place = "Settings → General → Features → Pull requests"
    if not inspected.repository.has_pull_requests:
        yield failed("Pull requests are switched off.", f"Switch them on: {place}")
        return
    if inspected.repository.pull_request_creation_policy != "all":
        yield failed(
            "Only collaborators may open pull requests, and GitHub may not count a bot as one.",
            f"Let all users open them: {place}",
        )
        return
    if inspected.has_app:
        yield passed("The App opens the pull requests.")
        return
    setting = read_setting(inspected.client, "/actions/permissions/workflow")
    if setting["can_approve_pull_request_reviews"]:
        yield passed("GitHub Actions may open pull requests.")
    elif inspected.has_app is None:
        yield unchecked(APP_UNKNOWN)
    else:
        yield failed(
            "GitHub Actions may not open pull requests.",
            "Settings → Actions → General → “Allow GitHub Actions to create and approve pull "
            "requests”. If it is greyed out, tick it in the organisation's settings first.",
        )


def ci_approval(inspected: InspectedRepo) -> Iterator[Note]:
    held = [name for name, file in inspected.their_workflows.items() if "pull_request" in file.on]
    if inspected.has_app or not held:
        yield passed("No CI of the repository's own will wait for approval.")
    elif inspected.has_app is None:
        yield unchecked(APP_UNKNOWN)
    else:
        yield warning(
            f"Without an App, {', '.join(held)} waits for a person after each push of the factory.",
            f"Use an App: {USE_AN_APP}. Until then, press “Approve workflows to run” each time.",
        )


def _set_secret(inspected: InspectedRepo, name: str) -> str:
    source = " < KEY_FILE" if name == APP_PRIVATE_KEY else ""  # gh prompts for one line only
    return f"gh secret set {name} --repo {inspected.gh_name}{source}"
