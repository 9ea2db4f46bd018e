"""Options from a TOML file."""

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
    """Makes them the command's defaults. Those at the top count for every command that has them."""
    with blaming(path):
        text = decode(read_bytes(path)).replace("\r\n", "\n").replace("\r", "\n")
        try:
            tree = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not valid TOML: {error}{_hint(str(error), text)}") from None
        if str(version := tree.pop("version", _VERSION)) != str(_VERSION):
            raise InputError(f"its version is {version!r}, and this Osteo reads {_VERSION}")
        group, own = ctx.find_root().command, _by_name(ctx.command)
        assert isinstance(group, click.Group)
        tables = {
            name: tree.pop(name) for name in group.commands if isinstance(tree.get(name), dict)
        }
        anywhere = {name for command in group.commands.values() for name in _by_name(command)}
        ctx.default_map = {}
        for table, known in ((tree, anywhere), (tables.get(str(ctx.command.name), {}), set(own))):
            for key, value in table.items():
                if (name := key.replace("_", "-").lower()) not in known:
                    raise InputError(f"there is no option {key!r}{suggestion(name, own)}")
                if option := own.get(name):
                    given = _value(ctx, option, key, value, path.parent)
                    is_negation = f"--{name}" in option.secondary_opts
                    ctx.default_map[str(option.name)] = not given if is_negation else given


def _hint(error: str, text: str) -> str:
    """The likely cause of a syntax error, where the parser's message does not show it."""
    if "\\" in error or "hex" in error:
        return "; write a Windows path in single quotes"
    for number, line in enumerate(text.split("\n"), start=1):
        if "\u00a0" in line and f"line {number}," in error:
            return f"; line {number} has a no-break space"
    return ""


def _by_name(command: click.Command) -> dict[str, click.Parameter]:
    options = (p for p in command.params if p.expose_value)
    return {
        name.removeprefix("--"): option
        for option in options
        for name in (max(option.opts, key=len), *option.secondary_opts)
    }


def _value(ctx: click.Context, option: click.Parameter, key: str, value: Any, folder: Path) -> Any:
    """As if it were typed, but with paths from the file's own folder."""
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
