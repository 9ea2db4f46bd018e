"""Reads a command's options from a TOML file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

import click

from osteo._base.files import blaming, read_bytes
from osteo._base.text import decode
from osteo._base.words import suggestion
from osteo._errors import InputError

_VERSION = 1


def read_config(ctx: click.Context, path: Path) -> None:
    """Makes the options in a TOML file the defaults of the current command.

    An option outside any table applies to every command that has that option.
    """
    with blaming(path):
        text = decode(read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n")
        try:
            tree = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            hint = _syntax_hint(str(error), text)
            raise InputError(f"it is not valid TOML: {error}{hint}") from None
        if str(version := tree.pop("version", _VERSION)) != str(_VERSION):
            raise InputError(f"its version is {version!r}, and this Osteo reads {_VERSION}")
        group, own = ctx.find_root().command, _options_by_name(ctx.command)
        assert isinstance(group, click.Group)
        tables = {
            name: tree.pop(name) for name in group.commands if isinstance(tree.get(name), dict)
        }
        all_names = {
            name for command in group.commands.values() for name in _options_by_name(command)
        }
        ctx.default_map = {}
        for table, known in ((tree, all_names), (tables.get(str(ctx.command.name), {}), set(own))):
            for key, value in table.items():
                if (name := key.replace("_", "-").lower()) not in known:
                    raise InputError(f"there is no option {key!r}{suggestion(name, own)}")
                if option := own.get(name):
                    given = _parse_value(ctx, option, key, value, path.parent)
                    is_negation = f"--{name}" in option.secondary_opts
                    ctx.default_map[str(option.name)] = not given if is_negation else given


def _syntax_hint(error: str, text: str) -> str:
    """Returns the likely cause of a syntax error, where the parser's message does not show it."""
    if "\\" in error or "hex" in error:
        return "; write a Windows path in single quotes"
    for number, line in enumerate(text.split("\n"), start=1):
        if "\u00a0" in line and f"line {number}," in error:
            return f"; line {number} has a no-break space"
    return ""


def _options_by_name(command: click.Command) -> dict[str, click.Parameter]:
    options = (p for p in command.params if p.expose_value)
    return {
        name.removeprefix("--"): option
        for option in options
        for name in (max(option.opts, key=len), *option.secondary_opts)
    }


def _parse_value(
    ctx: click.Context, option: click.Parameter, key: str, value: Any, folder: Path
) -> Any:
    """Converts a TOML value as if it were typed, but with paths relative to the file's `folder`."""
    if option.multiple and option.nargs != 1:
        rows = value if isinstance(value, list) else [value]
        if not all(isinstance(row, list) and len(row) == option.nargs for row in rows):
            raise InputError(f"{key} must be a list of lists, each with {option.metavar}")
        return [[str(item) for item in row] for row in rows]
    many = option.multiple or option.nargs != 1
    items = value if many and isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise InputError(f"{key} must be {'a list of plain values' if many else 'one value'}")
    words = [str(item) for item in items]
    if isinstance(option.type, click.Path):
        slashes = [word.replace("\\", "/") for word in words]
        words = [
            str(folder / Path(word).expanduser()) + "/" * word.endswith("/") for word in slashes
        ]
    try:
        converted = option.type_cast_value(ctx, words if many else words[0])
    except click.BadParameter as error:
        raise InputError(f"{key}: {error.message}") from None
    return converted if getattr(option, "is_flag", False) else words if many else words[0]
