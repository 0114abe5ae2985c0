"""Which scripts of a package.json are checks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder

MAX_MEMBERS = 4  # of a workspace, that get commands of their own
MAX_OF_A_KIND = 3

# In the order in which they run. A script has the first kind whose pattern fits its whole name.
_KINDS = {
    "format": r"((test|check|lint|ci)[:-]?)?(format|fmt|prettier)([:-]?(check|ci))?",
    "lint": r"((test|check|ci)[:-])?(es|style)?lint([:-](?!types?|tsc).+)?|check",
    "build": r"build|compile",
    "types": r"((test|check|lint|ci)[:-]?)?(types?|tsc|typescript|ts)([:-]?(check|tests?))?",
    "test": r"(ci[:-])?(tests?|unit)([:-].+)?|coverage",
}
# Without CI to go by, only these of the many names of a kind are taken, and only the first.
_USUAL = {"lint": ("lint", "check"), "test": ("test", "test:unit", "test:ci")}
_SPECIAL_NAME = re.compile(r"e2e|browser|integration|watch|fix|update|bench|docs|deno|bun|staged")
_OBSTACLES = {
    "rewrites files": r"--write\b|--fix(?![\w-])|--apply\b|prettier .*-w\b"
    r"|\b(oxfmt|dprint fmt)\b(?!.*--(check|list-different))",
    "needs a browser": r"playwright test|\b(cypress|karma|wdio|testcafe|ng test)\b|--browser",
    "never ends": r"--watch(All)?(?![\w=-])|\bnodemon\b",
    "needs Docker": r"\bdocker\b",
}
_BROWSER_DRIVER = re.compile(r'"(@vitest/browser[\w-]*|puppeteer)":')
_RUNNER = re.compile(r"\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|turbo|nx|lerna)\b")
_SCRIPT_CALL = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: run)? (?!install\b)([\w:.-]+)")
_IN_MEMBERS = re.compile(
    r"\b(turbo|nx|lerna|workspaces?|recursive|filter|prefix|cd)\b| -(r|F|ws?) "
)
_NO_TESTS = "no test specified"  # in the script that `npm init` writes, which always fails


@dataclass(frozen=True)
class Script:
    member: str  # "" for the root
    name: str
    kind: str
    options: tuple[str, ...] = ()


class Scripts:
    def __init__(self, folder: Folder, members: Sequence[str]) -> None:
        self._folder = folder
        self._members = members
        self._bodies = {member: self._read(member) for member in ("", *members)}

    def choose(self, ci: Ci) -> tuple[list[Script], list[str]]:
        """The checks, and the gaps. Members of a workspace supply the kinds that its root lacks."""
        # Where CI skips the scripts before and after one, those may well fail anywhere else.
        run_by_ci = {
            word: tuple(it for it in command.words if it == "--ignore-scripts")
            for command in ci.commands(self._folder)
            if _RUNNER.search(command.line) and "--version" not in command.words
            for word in command.words
        }
        follows_ci = any(_kind(name) for name in run_by_ci.keys() & self._bodies[""])
        chosen: list[Script] = []
        gaps: list[str] = []
        for kind in _KINDS:
            scripts = self._as_in_ci(kind, run_by_ci)
            if not scripts and (kind == "test" or not follows_ci):
                scripts = self._usual("", kind) or self._in_members(kind, gaps)
            for script in scripts:
                if not (obstacle := self._obstacle(script)):
                    chosen.append(script)
                elif kind != "format":  # a script named `format` is meant to write
                    place = f" of {script.member}/" if script.member else ""
                    gaps.append(f"the script `{script.name}`{place} is left out: it {obstacle}.")
        return chosen, gaps

    def passed_over(self, ci: Ci, chosen: Sequence[Script]) -> Iterator[str]:
        """The scripts that CI runs, and whose names do not say that they are checks."""
        lines = (it.line for it in ci.commands(self._folder))
        names = {name for line in lines for name in _SCRIPT_CALL.findall(line)}
        covered = "\n".join(body for it in chosen for body in self._reached(it.member, it.name))
        for name in self._bodies[""]:
            if name in names and not _kind(name) and not _calls(covered, name):
                yield f"CI also runs the script `{name}`."

    def _read(self, member: str) -> dict[str, str]:
        scripts = self._folder.json(f"{member}/package.json".lstrip("/"))["scripts"].table
        return {name: it.text for name, it in scripts.items() if _NO_TESTS not in it.text}

    def _as_in_ci(self, kind: str, options: Mapping[str, tuple[str, ...]]) -> list[Script]:
        names = [name for name in self._bodies[""] if name in options and _kind(name) == kind]
        names = [kind] if kind in names else names[:MAX_OF_A_KIND]
        return [Script("", name, kind, options[name]) for name in names]

    def _usual(self, member: str, kind: str) -> list[Script]:
        bodies = self._bodies[member]
        names = _USUAL.get(kind) or [name for name in bodies if _kind(name) == kind]
        scripts = [Script(member, name, kind) for name in names if bodies.get(name)]
        return sorted(scripts, key=lambda script: bool(self._obstacle(script)))[:1]

    def _in_members(self, kind: str, gaps: list[str]) -> list[Script]:
        members = self._members
        if kind == "build":  # a member with no tests or types is more often a site or a tool
            members = [it for it in members if self._usual(it, "test") or self._has_types(it)]
        scripts = [script for member in members for script in self._usual(member, kind)]
        if len(scripts) <= MAX_MEMBERS:
            return scripts
        gaps.append(
            f"{len(scripts)} packages have a {kind} script, and none at the root runs them."
        )
        return []

    def _has_types(self, member: str) -> bool:
        return any(re.search(r"\btsc\b", body) for body in self._bodies[member].values())

    def _obstacle(self, script: Script) -> str | None:
        text = "\n".join(self._reached(script.member, script.name))
        if script.kind == "test" and self._tests_drive_a_browser(script.member):
            return "needs a browser"
        for obstacle, pattern in _OBSTACLES.items():
            # A build may well format what it generates.
            is_exempt = script.kind == "build" and obstacle == "rewrites files"
            if re.search(pattern, text) and not is_exempt:
                return obstacle
        return None

    def _tests_drive_a_browser(self, member: str) -> bool:
        """Playwright's library is taken to be for the tests, unless it has a script of its own."""
        manifest = self._folder.text(f"{member}/package.json".lstrip("/"))
        scripts = " ".join(f"{name} {body}" for name, body in self._bodies[member].items())
        has_own_script = re.search("e2e|browser|playwright test", scripts)
        is_for_tests = '"playwright":' in manifest and not has_own_script
        return is_for_tests or bool(_BROWSER_DRIVER.search(manifest))

    def _reached(self, member: str, name: str) -> Iterator[str]:
        """The body of a script, and of all those that it may start."""
        waiting, seen = [(member, name)], {(member, name)}
        while waiting:
            member, name = waiting.pop()
            bodies = self._bodies[member]
            body = "\n".join(bodies.get(when + name, "") for when in ("pre", "", "post"))
            yield body
            if _RUNNER.search(body):
                places = self._bodies if _IN_MEMBERS.search(body) else (member,)
                called = {(it, n) for it in places for n in self._bodies[it] if _calls(body, n)}
                waiting += called - seen
                seen |= called


def _kind(name: str) -> str | None:
    if _SPECIAL_NAME.search(name):
        return None
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, name)), None)


def _calls(body: str, name: str) -> bool:
    """Whether `body` calls the script, by name or by a pattern such as `test:*` or `/^test:/`."""
    prefixes = tuple(re.findall(r"([\w-]+:)(?:\.?\*|/)", body))
    return name in re.findall(r"[\w:-]+", body.replace("npm:", "npm ")) or name.startswith(prefixes)
