"""The contact sheet: one self-contained HTML page, with no script and no linked resource."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from html import escape

from osteo._base.words import counted
from osteo.batch._results import Outcome, Run

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { margin: 24px; background: #17191d; color: #dee2e8; font: 14px/1.4 system-ui, sans-serif }
section { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(250px, 1fr)) }
article { padding: 10px; background: #22252b; border-top: 3px solid; overflow-wrap: anywhere }
img { display: block; width: 100%; height: 240px; object-fit: contain }
h3, p { margin: 4px 0; font-size: inherit; color: #dee2e8 }
summary, small, .note { color: #9aa3b0 }
.failed, .error { color: #ff8078 } .warning { color: #f2c14e } .done { color: #63c78a }
</style>
"""
_TITLES = {"failed": "Failed", "warning": "With warnings", "done": "Done"}


def page(run: Run) -> Iterator[str]:
    title = escape(f"osteo {run.command}: {run}")
    yield f"{_HEAD}<title>{title}</title>\n<h1>{title}</h1>\n"
    for group, heading in _TITLES.items():
        if members := [outcome for outcome in run if _group(outcome) == group]:
            yield f"<h2>{heading}: {len(members):,}</h2>\n<section>\n"
            yield from (f'<article class="{group}">{_card(one)}</article>\n' for one in members)
            yield "</section>\n"
    yield "</html>\n"


def _group(outcome: Outcome) -> str:
    warned = any(finding["severity"] != "note" for finding in outcome._findings)
    return "failed" if outcome.status == "failed" else "warning" if warned else "done"


def _card(outcome: Outcome) -> str:
    def lines(*severities: str) -> str:
        chosen = (f for f in outcome._findings if f["severity"] in severities)
        return "".join(f'<p class="{f["severity"]}">{escape(f["message"])}</p>' for f in chosen)

    card = f"<h3>{escape(str(outcome.input))}</h3>"
    if outcome._picture:
        data = b64encode(outcome._picture).decode()
        card = f'<img alt="In a test pose" src="data:image/jpeg;base64,{data}">{card}'
    if outcome.vertex_count:
        sizes = (
            counted(outcome.vertex_count, "vertex", "vertices"),
            counted(outcome.joint_count, "joint"),
        )
        time = "up to date" if outcome.status == "skipped" else f"{outcome.timings['total']:.2f} s"
        card += f"<small>{', '.join([*sizes, time])}</small>"
    if outcome.reason:
        card += f'<p class="error">{escape(outcome.reason)}</p>'
    card += lines("error", "warning")
    return card + (
        f"<details><summary>Notes</summary>{notes}</details>" if (notes := lines("note")) else ""
    )
