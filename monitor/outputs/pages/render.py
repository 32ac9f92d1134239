"""The templates' environment, in which text from data can only ever be text."""

import math
import re
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from monitor import __version__
from monitor.outputs.links import page_path
from monitor.outputs.pages.curve import curve_plot
from monitor.outputs.verdicts import VERDICT_WORDS
from monitor.spelling import format_duration, printable
from monitor.stats import wording
from monitor.stats.arrays import Floats

#: How every page begins.
SIGNATURE = b"<!doctype html>\n<!-- Written by priorwatch. -->"

_STYLE = files(__package__).joinpath("templates/style.css").read_text("utf-8")
#: The Content-Security-Policy: the page's own style sheet and its empty icon, and nothing else.
POLICY = (
    f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; form-action 'none'"
)


def _visible(value: object) -> object:
    """Escaping leaves control characters alone, and one of them can reverse the rest of a line."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _folded(text: str, shown: int = 180) -> list[str]:
    """A long text in two parts, of which the first has whole sentences and about this many characters."""
    end = re.compile(r"\. (?=[A-Z].{99})").search(text, shown)
    return [text[: end.end()], text[end.end() :]] if end else [text, ""]


def _commonest_errors(confusion: Floats, most: int = 20) -> list[tuple[int, int, float]]:
    errors = confusion * ~np.eye(len(confusion), dtype=bool)
    cells = (divmod(place, len(errors)) for place in np.argsort(-errors, None)[:most].tolist())
    return [(*cell, errors[cell]) for cell in cells if errors[cell]]


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    percent=wording.percent, amount=wording.amount, when=wording.when, named=wording.named, duration=format_duration
)
_environment.filters["folded"] = _folded
_environment.tests["known"] = lambda value: not math.isnan(value)
_environment.globals.update(
    style=Markup(_STYLE),
    policy=POLICY,
    version=__version__,
    mix=wording.mix,
    commonest_errors=_commonest_errors,
    curve_plot=curve_plot,
    page_path=page_path,
    VERDICT_WORDS=VERDICT_WORDS,
)


def render(template: str, **context: object) -> Markup:
    return Markup(_environment.get_template(template).render(context))
