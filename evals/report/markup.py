"""Filling a page's template, so that it needs no other file and can load none."""

import base64
import hashlib
from importlib.resources import files

import jinja2
from markupsafe import Markup

_ASSETS = files("tts_graph.evals.report") / "assets"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tts_graph.evals.report", "assets"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, styles: list[str], scripts: list[str], **names: object) -> str:
    """The page's policy lets a browser run these scripts and no other."""
    script = _read(scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _TEMPLATES.get_template(template).render(
        style=Markup(_read(styles)), script=Markup(script), script_digest=digest, **names
    )
    # A reply can hold half of a surrogate pair, which no file can.
    return page.encode(errors="backslashreplace").decode()


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _read(names: list[str]) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)
