"""The commands that a Python project keeps in tox, nox, a Makefile or shell scripts."""

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator, Mapping

from bot.stacks.folder import Folder
from bot.stacks.shell import UNKNOWN, Command, commands_in, with_variables

_SCRIPT = re.compile(r"scripts?/(lint|check|test)s?(\.sh)?")


def task_commands(folder: Folder) -> Iterator[Command]:
    yield from _tox_ini(folder)
    yield from _tox_toml(folder)
    yield from _nox(folder.text("noxfile.py"))
    for file in ("Makefile", *filter(_SCRIPT.fullmatch, folder.files)):
        script = re.sub(r"^\t[@-]+", "", with_variables(folder.text(file)), flags=re.MULTILINE)
        yield from commands_in(script)


def _tox_ini(folder: Folder) -> Iterator[Command]:
    for section in folder.ini("tox.ini").table.values():
        script = re.sub(r"^[\w,!{}.-]+: +|^- *", "", section["commands"].text, flags=re.MULTILINE)
        script = re.sub(
            r"\{posargs:?([^{}]*)\}", r"\1", re.sub(r"\{tox_?(inidir|root)\}", ".", script)
        )
        script = re.sub(r"\{env_?python\}", "python", script)
        yield from commands_in(re.sub(r"\{[^{}]*\}", UNKNOWN, script))


def _tox_toml(folder: Folder) -> Iterator[Command]:
    tox = folder.toml("pyproject.toml")["tool"]["tox"] or folder.toml("tox.toml")
    for environment in (tox["env_run_base"], *tox["env"].table.values()):
        for command in environment["commands"].items:
            words = [word for it in command.items for word in it.texts or it["default"].texts]
            if words:
                yield Command(tuple(UNKNOWN if "{" in word else word for word in words))


def _nox(source: str) -> list[Command]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about its escape sequences
            module = ast.parse(source)
        constants: dict[str, str] = {}
        for statement in module.body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    constants[name] = _word(value, constants)
        calls = sorted(
            (node for node in ast.walk(module) if isinstance(node, ast.Call) and _is_run(node)),
            key=lambda call: call.lineno,
        )
        return [
            Command(tuple(_word(it, constants) for it in call.args if not _is_posargs(it)))
            for call in calls
        ]
    except SyntaxError, ValueError, RecursionError, MemoryError:  # the last two: deep nesting
        return []


def _is_run(call: ast.Call) -> bool:
    return bool(call.args) and isinstance(call.func, ast.Attribute) and call.func.attr == "run"


def _is_posargs(node: ast.expr) -> bool:
    return ast.unparse(node) == "*session.posargs"


def _word(node: ast.expr, constants: Mapping[str, str]) -> str:
    """The value of a text, or of a path that starts at the noxfile."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id="__file__"):
            return "noxfile.py"
        case ast.Name(id=name):
            return constants.get(name, UNKNOWN)
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return posixpath.normpath(f"{_word(left, constants)}/{_word(right, constants)}")
    is_root = re.fullmatch(r"[\w.]*Path\(__file__\)[\w.()]*\.parent[\w.()]*", ast.unparse(node))
    return "." if is_root else UNKNOWN
