"""What `factory init` wrote, and what is left for a person to do."""

from collections.abc import Iterator

from bot.cli.terminal import Terminal
from bot.config import CONFIG_PATH, Config
from bot.config.roles import OWN_PROVIDER
from bot.core.model.snapshot import GO_LABEL
from bot.github import workflows
from bot.local.preflight import providers_needed
from bot.scaffold import formatters, vendoring
from bot.scaffold.repository import Change, WorkingCopy
from bot.scaffold.setup import Scaffolded
from bot.scaffold.work_access import signs_in_with_oidc
from bot.stacks import Detection
from bot.workspace.gateway.upstream import upstream_type


def report(terminal: Terminal, copy: WorkingCopy, written: Scaffolded, *, server: bool) -> None:
    changes, ci = written.changes, copy.ci_workflows()
    terminal.say(f"Stack: {', '.join(written.found.projects) or 'none found'}")
    terminal.say(f"CI workflows: {', '.join(ci) or 'none found'}")
    terminal.fields((change, path) for path, change in changes.items())
    if Change.KEPT in changes.values():
        terminal.say("What was kept differs from this set-up. --force replaces it.", "yellow")
    if written.config_error:
        unread = "So the workflows pass nothing for `provider` or `registries`."
        terminal.say(f"{written.config_error} {unread}", "yellow")
    if written.ignored:
        terminal.say(
            f"{formatters.PRETTIER_IGNORE} now lists {', '.join(written.ignored)}, "
            "which your formatter would reject."
        )
    if vendoring.FOLDER in changes and (tools := formatters.would_read_the_copy(copy.files)):
        terminal.say(
            f"{vendoring.FOLDER} is not your code. Exclude it from {', '.join(tools)}.",
            "yellow",
        )
    if CONFIG_PATH in changes:
        _report_checks(terminal, written.found, has_ci=bool(ci))
    terminal.heading("Next")
    for number, (what, how) in enumerate(_remaining_steps(copy, written, server=server), start=1):
        terminal.say(f"  {number}. {what}")
        terminal.say(f"     {how}", "bold")
    terminal.say()
    terminal.say(f"Then open an issue that says what to build, and label it {GO_LABEL}.")


def _report_checks(terminal: Terminal, found: Detection, *, has_ci: bool) -> None:
    terminal.heading("Checks")
    if found.checks:
        terminal.say("These commands are guesses from the repository's files. None has been run.")
        for command in found.checks:
            terminal.say(f"  {command}")
    else:
        terminal.say("It is not known how to check this repository, so each plan will propose how.")
    if found.gaps:
        terminal.say("What the checks do not cover:", "yellow")
        for gap in found.gaps:
            terminal.say(f"  {gap}")
    if has_ci and (found.gaps or not found.checks):
        terminal.say(f"To let your own CI decide instead, set `checks: ci` in {CONFIG_PATH}.")


def _remaining_steps(
    copy: WorkingCopy, written: Scaffolded, *, server: bool
) -> list[tuple[str, str]]:
    others = copy.ignored([path for path in written.changes if copy.has(path)])
    if written.ignored and formatters.PRETTIER_IGNORE not in others:
        others.append(formatters.PRETTIER_IGNORE)
    add = f"git add --force {' '.join(others)} && " if others else ""
    if CONFIG_PATH not in others:
        add = f"git add .github && {add}"
    as_an_app = (
        f"Register and install the App, and store its secrets {workflows.APP_ID} and "
        f"{workflows.APP_PRIVATE_KEY}. Then start `factory serve`.",
        "factory app create --help",
    )
    as_actions = (
        "Let workflows open pull requests, unless you use an App. In Settings > Actions > General:",
        "Allow GitHub Actions to create and approve pull requests",
    )
    for_ci = (
        "Register an App. Without one, your CI waits for a click after each push of the factory, "
        "or does not run:",
        "factory app create --help",
    )
    return [
        (
            f"Read {CONFIG_PATH}, then commit the files:",
            f'{add}git commit -m "Set up the factory"',
        ),
        ("Try the setup and the checks. It needs no key:", "factory check"),
        *_credential_steps(written.config),
        ("Create the label:", f"gh label create {GO_LABEL}"),
        *([for_ci] if copy.ci_workflows() and not server else []),
        as_an_app if server else as_actions,
        ("Get the files onto the default branch:", "git push"),
        ("Check the set-up:", "factory doctor"),
    ]


def _credential_steps(config: Config) -> Iterator[tuple[str, str]]:
    for provider in providers_needed(config, planning=True):
        upstream = upstream_type(provider)
        if upstream.needs_a_secret and not signs_in_with_oidc(provider, config):
            yield "Store a metered model key:", f"gh secret set {upstream.secrets[0]}"
            if provider in OWN_PROVIDER.values():
                continue
        names = ", ".join([*upstream.variables, *(f"the secret {it}" for it in upstream.secrets)])
        yield (
            f"Say how to reach {provider}, with those you need of {names}:",
            "gh variable set NAME",
        )
    for registry in config.registries:
        if registry.secret != "GITHUB_TOKEN":
            yield f"Store the token for {registry.url}:", f"gh secret set {registry.secret}"
