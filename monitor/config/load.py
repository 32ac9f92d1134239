"""From a YAML file to a Config, or to one message that names the line."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from monitor.config.fields import At
from monitor.config.root import Config
from monitor.config.sources import KINDS
from monitor.errors import InputError, explain
from monitor.spelling import listed, printable

MAX_BYTES = 1 << 20
MAX_VALUES, MAX_DEPTH = 50_000, 30
#: Of all values together, once aliases and variables are filled in.
MAX_CHARACTERS = 8 * MAX_BYTES

Key = tuple[str, ...]

_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep, or an alias holds itself; flatten it"
_EXPECTED = {
    "missing": "is missing; add it",
    "model_type": "must be a mapping of keys to values; check the indentation",
    "dict_type": "must be a mapping of keys to values; check the indentation",
    "tuple_type": "must be a list, such as [a, b]",
    "string_type": "must be one value, not a list or mapping",
    "path_type": "must be one path",
    "float_parsing": "must be a number, written with a decimal point",
    "too_short": "needs at least {min_length} entries; add more",
    "too_long": "takes at most {max_length} entries; remove some",
}


def load_config(path: Path) -> Config:
    document = _Document(path)
    try:
        return Config.model_validate(document.data, context={"folder": path.absolute().parent})
    except ValidationError as error:
        # A misspelt key also leaves one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise document.fault(*_describe(first, document.data)) from None


class _TooMany(Exception):
    pass


class _Composer(Composer):
    """The parser is slow, so it is stopped as soon as the limit is passed."""

    _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._nodes += index is not None
        if self._nodes > MAX_VALUES:
            raise _TooMany
        return super().compose_node(parent, index)


class _Document:
    """The file as plain data, with the line of each key.

    Scalars stay text and the schema converts them, so `no`, `1.10` and `007` keep their spelling.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Key, int] = {}
        self._values = self._characters = 0
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise InputError(f"{path}: larger than 1 MiB, so it is no config; check the path")
            yaml = YAML(typ="safe", pure=True)
            yaml.Composer = _Composer
            # An anchor may be used twice, and the warning would quote the line.
            yaml.composer.warn_double_anchors = False
            root = yaml.compose(content)
            if not isinstance(root, MappingNode):
                raise InputError(f"{path}: has no settings; it needs at least a list under models")
            self.data = self._plain(root, ())
        except OSError as error:
            raise InputError(f"{path}: {explain(error)}; check the path given to --config") from None
        except MarkedYAMLError as error:
            # The library's own text quotes the line, which may hold a secret.
            mark = error.context_mark if "flow" in str(error.context) else error.problem_mark
            raise InputError(
                f"{path} line {mark.line + 1}: not valid YAML ({error.problem}); indent with spaces, close "
                "each bracket, and quote values that hold *, ${ or a colon"
            ) from None
        except YAMLError:
            raise InputError(f"{path}: not readable as text; save it as UTF-8") from None
        except _TooMany:
            raise InputError(f"{path}: has more than {MAX_VALUES:,} values; share the models among daemons") from None
        except RecursionError:
            raise InputError(f"{path}: {_TOO_DEEP}") from None

    def fault(self, key: Key, message: str) -> InputError:
        line = next((self._lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self._lines), 1)
        name = re.sub(r"^models\.(\d+)", r"models[\1]", ".".join(key)) or "the config"
        return InputError(f"{self._path} line {line}: {printable(name[:200])} {message}")

    def _plain(self, node: Node, key: Key) -> Any:
        self._lines.setdefault(key, node.start_mark.line + 1)
        self._values += 1
        if self._values > MAX_VALUES:
            raise self.fault(key[:1], f"expands to more than {MAX_VALUES:,} values; use fewer aliases")
        if len(key) > MAX_DEPTH:
            raise self.fault(key[:1], _TOO_DEEP)
        if isinstance(node, SequenceNode):
            return [self._plain(item, (*key, str(index))) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if str(node.tag).endswith(":null"):
            return None
        value = re.sub(r"\$(\$?)\{(\w+)\}", lambda found: self._variable(found, key), node.value)
        self._characters += len(value)
        if self._characters > MAX_CHARACTERS:
            raise self.fault(key[:1], "expands to more than 8 MiB; use fewer aliases")
        return value

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name.value, str):
                raise self.fault(key, "has a list or mapping where a key belongs; check the brackets")
            self._lines[*key, name.value] = name.start_mark.line + 1
            if name.value in own:
                raise self.fault((*key, name.value), "is a duplicate key; keep one")
            own[name.value] = self._plain(value, (*key, name.value))
        inherited = own.pop("<<", [])
        for base in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(base, dict):
                raise self.fault((*key, "<<"), "must be an alias of a mapping")
            own = base | own
        return own

    def _variable(self, found: re.Match[str], key: Key) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0][1:]
        if name not in os.environ:
            raise self.fault(key, f"needs the environment variable {name}, which is not set; set it")
        return os.environ[name]


def _describe(error: ErrorDetails, data: Any) -> tuple[Key, str]:
    """The key at fault and what is wrong with it. Never the value: it may be a secret."""
    key = tuple(str(part) for part in error["loc"] if part != "[key]")
    context = error.get("ctx", {})
    if isinstance(cause := context.get("error"), ValueError):
        return key + (tuple(cause.key.split(".")) if isinstance(cause, At) else ()), str(cause)
    if error["type"] == "extra_forbidden":
        known = _keys_at(key[:-1], data)
        close = get_close_matches(key[-1].lower(), known, 1)
        return key, "is an unknown key; " + (f"did you mean {close[0]}?" if close else f"use {listed(known, 30)}")
    if error["type"] in _EXPECTED:
        return key, _EXPECTED[error["type"]].format(**context).replace("1 entries", "1 entry")
    return key, re.sub(r"^\w+ should", "must", error["msg"])


def _keys_at(key: Key, data: Any) -> list[str]:
    section: type[BaseModel] = Config
    for part in key:
        data = data[int(part) if isinstance(data, list) else part]
        if part == "source":
            section = KINDS[data.get("kind") or "files"]
        elif part in section.model_fields:
            annotation = section.model_fields[part].annotation
            kinds = (annotation, *get_args(annotation))
            section = next(kind for kind in kinds if hasattr(kind, "model_fields"))  # type: ignore[assignment]
    return [field.alias or name for name, field in section.model_fields.items()]
