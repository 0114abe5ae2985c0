"""npm, pnpm, Yarn and Bun."""

import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.stacks.ci import Ci
from bot.stacks.folder import Data, Folder
from bot.stacks.node.scripts import Scripts
from bot.stacks.shell import inside
from bot.stacks.stack import Stack, Toolchain
from bot.stacks.versions import Runtime

_LTS = {
    "fermium": 14,
    "gallium": 16,
    "hydrogen": 18,
    "iron": 20,
    "jod": 22,
    "krypton": 24,
    "lithium": 26,
}
_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_PNPM_BY_LOCK = {"5": "7", "6": "8"}
_NPM_OPTIONS = "--prefer-offline --no-audit --no-fund"
_GLOBAL_INSTALL = "npm install --global --prefix ~/.local"


def _tag(text: str) -> str:
    match = re.match(r"[v^~]?([0-9]{1,2})(?![0-9])", text)
    return match[1] if match else str(_LTS.get(text.lower().removeprefix("lts/"), ""))


_NODE = Runtime(
    ("node", "nodejs"),
    (".nvmrc", ".node-version"),
    ("setup-node", "node-version"),
    ("26", "24", "22", "20", "18"),
    _tag,
)


@dataclass(frozen=True)
class _Manager:
    name: str
    install: str
    package: str = ""  # the npm package that holds it

    @property
    def tools(self) -> list[str]:
        if not self.package:
            return []
        return [f"test -x ~/.local/bin/{self.name} || {_GLOBAL_INSTALL} {self.package}"]

    def command(self, line: str) -> str:
        """`line` with CI set, so that no test runner watches, and with the manager on PATH."""
        return f"CI=true PATH=~/.local/bin:$PATH {line}" if self.package else f"CI=true {line}"


def find(folder: Folder, ci: Ci) -> Stack:
    package = folder.json("package.json")
    version = _NODE.choose(
        folder, ci, package["engines"]["node"].text, package["volta"]["node"].text
    )
    manager = _manager(folder, package, ci)
    globs = _workspace_globs(folder, package)
    places = (file.rpartition("/")[0] for file in folder.files if file.endswith("/package.json"))
    members = [place for place in places if any(fnmatchcase(place, glob) for glob in globs)]
    scripts = Scripts(folder, members)
    chosen, gaps = scripts.choose(ci)
    commands = {
        script: inside(
            script.member,
            manager.command(f"{manager.name} run {shlex.join([script.name, *script.options])}"),
        )
        for script in chosen
    }
    return Stack(
        manager.name,
        f"node:{version}",
        tools=manager.tools,
        setup=(manager.command(manager.install) if manager.package else manager.install,),
        checks=[command for script, command in commands.items() if script.kind != "test"],
        tests=[command for script, command in commands.items() if script.kind == "test"],
        toolchain=_toolchain(version),
        members=globs,
        gaps=gaps,
        caveats=[*_NODE.caveats(folder, ci, version), *scripts.passed_over(ci, chosen)],
    )


def _toolchain(version: str) -> Toolchain:
    """Debian's npm installs the Node that the project asks for, and an npm that runs on it."""
    has_it = f"node --version | grep -q '^v{version}[.]'"
    npm = "11" if int(version) >= 24 else "10"
    return Toolchain(("npm",), (f"{has_it} || {_GLOBAL_INSTALL} node@{version} npm@{npm}",))


def _workspace_globs(folder: Folder, package: Data) -> list[str]:
    globs = (
        folder.yaml("pnpm-workspace.yaml")["packages"].texts
        or package["workspaces"].texts
        or package["workspaces"]["packages"].texts
    )
    return [glob.removeprefix("./").rstrip("/") for glob in globs]


def _manager(folder: Folder, package: Data, ci: Ci) -> _Manager:
    pin = re.match(r"(npm|pnpm|yarn|bun)@([0-9][\w.-]*)", package["packageManager"].text)
    by_lock = next((name for name, locks in _LOCKS.items() if folder.has(*locks)), "npm")
    name, version = (pin[1], pin[2]) if pin else (by_lock, "")
    is_locked = folder.has(*_LOCKS[name])
    frozen = " --frozen-lockfile" if is_locked else ""
    if name == "npm":
        update = f"npm install --no-save {_NPM_OPTIONS}"
        # `npm ci` starts by deleting node_modules.
        fresh = f"if test -d node_modules; then {update}; else npm ci {_NPM_OPTIONS}; fi"
        return _Manager(name, fresh if is_locked else update)
    if name == "pnpm":
        version = version or _pnpm_version(folder, ci)
        return _Manager(name, f"pnpm install{frozen}", f"pnpm@{version}")
    if name == "bun":
        return _Manager(name, f"bun install{frozen}", f"bun@{version or 1}")
    if version[:2] in ("", "1.") and "__metadata:" not in folder.text("yarn.lock"):
        return _Manager(name, f"yarn install{frozen}", f"yarn@{version or 1}")
    # Yarn 1 hands over to a release that the repository holds.
    holds_yarn = folder.yaml(".yarnrc.yml")["yarnPath"]
    return _Manager(
        name,
        "yarn install --immutable" if is_locked else "yarn install --no-immutable",
        "yarn@1" if holds_yarn else f"@yarnpkg/cli-dist@{version or 4}",
    )


def _pnpm_version(folder: Folder, ci: Ci) -> str:
    for version in ci.inputs("pnpm/action-setup", "version"):
        if re.fullmatch(r"[0-9.]+", version):
            return version
    lock = re.match(r"lockfileVersion: '?([0-9]+)", folder.text("pnpm-lock.yaml"))
    return _PNPM_BY_LOCK.get(lock[1] if lock else "", "10")
