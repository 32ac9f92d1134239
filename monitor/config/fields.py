"""The kinds of value that settings take. A validator's message continues the setting's name."""

import codecs
import os
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SecretStr, ValidationInfo, model_validator

from monitor import spelling
from monitor.errors import explain

_MAX_SECRET = 64 << 10


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: Any, info: ValidationInfo) -> Any:
        """Give each secret its `_file` twin, and let a key with no value mean its default."""
        if not isinstance(data, dict):
            return data
        data = {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}
        for name, field in cls.model_fields.items():
            if field.annotation == SecretStr | None and (twin := f"{name}_file") in data:
                if name in data:
                    raise At(twin, f"and {name} are both set; keep one")
                path = _beside_config(Path(str(data.pop(twin))), info)
                try:
                    with path.open(encoding="utf-8-sig") as file:
                        secret = file.read(_MAX_SECRET + 1)
                except (OSError, UnicodeError) as error:
                    cause = explain(error) if isinstance(error, OSError) else "it is not UTF-8"
                    raise At(twin, f"cannot be read ({cause}); check {path}") from None
                if len(secret) > _MAX_SECRET:
                    raise At(twin, f"is longer than 64 KiB, so it is no secret; check {path}")
                data[name] = secret.strip()
        return data


class At(ValueError):
    """A fault found by a section's validator, which belongs to the dotted `key` below that section."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", str(path)):
        raise ValueError("has a character that no path may hold; remove it")
    # Path.expanduser raises for ~name when there is no such user.
    return folder / os.path.expanduser(path)  # noqa: PTH111


def _name(value: Any) -> Any:
    if isinstance(value, dict | list):
        return value
    if not spelling.tidy(value):
        raise ValueError("is empty; give it a name")
    return spelling.tidy(value)


def _positive(seconds: float) -> float:
    if seconds <= 0:
        raise ValueError("must be longer than 0s")
    return seconds


def _window(value: Any) -> str:
    _positive(spelling.parse_duration(value))
    return str(value).strip()


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a time zone; use an IANA name such as Europe/Berlin") from None


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "replace")
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ValueError("is not a text encoding; use a name such as utf-8, cp1252 or utf-16") from None


def _time_format(pattern: str) -> str:
    """DuckDB would refuse it only when it reads a file, and the file would get the blame."""
    if not re.fullmatch(r"(?:[^%]|%[abcdfghjmnpuwxyzABGHIMSTUVWXYZ%]|%-[djmyHIMS])+", pattern):
        raise ValueError("is not a strptime pattern that can be used; write it as %d/%m/%Y %H:%M:%S")
    return pattern


def split_address(address: str) -> tuple[str, int]:
    """Host and port of a listen address. With no host it is loopback."""
    found = re.fullmatch(r"(?:(\[[0-9a-fA-F:.]+\]|[\w.-]*):)?([0-9]{1,5})", address)
    if not found or int(found[2]) > 65535:
        raise ValueError("is not an address; write HOST:PORT, such as 127.0.0.1:10763")
    return (found[1] or "127.0.0.1").strip("[]"), int(found[2])


def _address(address: str) -> str:
    split_address(address)
    return address


def _label_name(name: str) -> str:
    if not re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name):
        raise ValueError("is not a Prometheus label name; use letters, digits and underscores")
    if name in ("alertname", "model", "segment", "class", "severity"):
        raise ValueError("is a label that priorwatch sets itself; choose another name")
    return name


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]


#: Lets a list of one be written without its brackets.
OneOrMore = BeforeValidator(_several)

Name = Annotated[str, BeforeValidator(_name)]
Seconds = Annotated[float, BeforeValidator(spelling.parse_duration)]
Duration = Annotated[Seconds, AfterValidator(_positive)]
#: Kept as written, because it is the value of the `window` label.
Window = Annotated[str, BeforeValidator(_window)]
Moment = Annotated[datetime, BeforeValidator(spelling.parse_time)]
Ratio = Annotated[float, BeforeValidator(spelling.parse_share)]
RelativePath = Annotated[Path, AfterValidator(_beside_config)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
TimeFormat = Annotated[str, AfterValidator(_time_format)]
Address = Annotated[Name, AfterValidator(_address)]
Labels = dict[Annotated[str, AfterValidator(_label_name)], Name]
