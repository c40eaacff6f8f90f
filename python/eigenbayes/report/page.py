"""Lays out the HTML page. All text is escaped here."""

import base64
import gzip
import hashlib
import json
import struct
from html import escape
from typing import Any

from . import viewer
from .answers import Answer, Finding
from .drawing import Plot
from .words import Table

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; line-height: 1.25; margin-bottom: 0 }
h2 { font-size: 1.3rem; margin: 2rem 0 .8rem; border-bottom: 1px solid #bbb; break-after: avoid }
h3 { font-size: 1.05rem; margin: 1.8rem 0 .4rem }
header p, figcaption, footer { color: #555; margin-top: .2rem }
figcaption, footer { font-size: .9rem }
.notice { border-left: 4px solid; padding: .6rem 1rem; margin: 1rem 0 }
.notice h2, .notice ul { margin: .2rem 0; border: 0 }
.notice ul { padding-left: 1.1rem }
.notice h2 { font-size: 1.1rem }
#warnings { background: #fff4e0; border-color: #d55e00 }
#ambiguities { background: #eaf3f9; border-color: #0072b2 }
.findings { display: grid; gap: .8rem;
            grid-template-columns: repeat(auto-fit, minmax(min(17rem, 100%), 1fr)) }
.finding { background: #f4f6f8; border-radius: 6px; padding: .7rem 1rem; break-inside: avoid }
.finding h3, .finding p { margin: 0 }
.finding .meaning { color: #555; font-size: .9rem }
.finding .value { font-size: 1.8rem; font-weight: 600; line-height: 1.3; margin: .2rem 0 }
.finding .chance { border-top: 1px solid #ccd; margin-top: .4rem; padding-top: .3rem }
.chance strong { font-size: 1.25rem }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
td { white-space: nowrap }
tr > :first-child { text-align: left; padding-left: 0; white-space: normal }
figure { margin: 0; break-inside: avoid }
img { display: block; max-width: 100%; height: auto }
.viewer { display: none }
@media screen { .turnable .viewer { display: block } .turnable .still { display: none } }
@media (max-width: 36rem) {
  body { margin-top: 1rem; padding: 0 .7rem } h1 { font-size: 1.3rem }
  table { font-size: .85rem } th, td { padding: .25rem .4rem }
}
.controls { display: flex; flex-wrap: wrap; gap: .4rem 1rem; align-items: center }
.controls select, .controls button { font: inherit; padding: .2rem .6rem; max-width: 100% }
.view { height: min(32rem, 95vw); margin-top: .4rem; border: 1px solid #ddd; overflow: hidden;
        position: relative; touch-action: none; cursor: grab }
.lengths { position: absolute; left: .5rem; bottom: .3rem; color: #666; font-size: .8rem }
.names, .pin, .pin * { position: absolute; top: 0; left: 0; pointer-events: none }
.pin::after { content: ""; position: absolute; inset: -3px; width: 4px; height: 4px;
              border: 1px solid #000; border-radius: 50%; background: #fff }
.line { border-top: 1px solid #000; transform-origin: 0 0 }
.name { transform: translate(-50%, -50%); white-space: pre; font-size: 12px; line-height: 1.3;
        padding: 0 2px; border-radius: 2px; background: #fff }
.peak .name { background: #b84a00; color: #fff; font-weight: 600 }
.source .name, .inferred .name { font-weight: 600 }
.pin.source::after, .pin.inferred::after { inset: -5px; width: 8px; height: 8px;
                                           background: #ff5c5c }
.pin.direct::after { border-radius: 0; background: #56b4e9 }
.kinds { text-align: center; font-size: .85rem }
.kind { display: inline-block; margin: .3rem .6rem 0 }
.symbol { -webkit-text-stroke: 1px #000 }
.key { text-align: center; font-size: .85rem; min-height: 3.8rem }
.bar { display: block; position: relative; height: .8rem; width: min(26rem, 80%);
       margin: .5rem auto 1.3rem }
.tick { position: absolute; top: 100%; transform: translateX(-50%) }
.swatch { display: inline-block; border-left: 1.2rem solid; padding-left: .4rem; margin: .5rem }
.reading { display: block; min-height: 1.5em; text-align: center; font-size: .9rem }
"""
POLICY = ("default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; "
          "form-action 'none'")
SCREEN_PIXELS_PER_DOT = 0.7
VIEWER = """<div class="viewer"><div class="controls">
<select class="layer" aria-label="What the colours show"></select>
<label><input class="glass" type="checkbox"> See through</label>
<span><button class="nearer" aria-label="Zoom in">+</button>
<button class="farther" aria-label="Zoom out">−</button>
<button class="reset">Reset</button></span></div>
<div class="view"></div><div class="kinds"></div><div class="key"></div>
<output class="reading">Drag to turn the part, and point at it to read a value.</output></div>
"""


def table_html(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(row("td", cells) for cells in table.rows)
    return f'<div class="table"><table>\n{row("th", table.header)}{body}</table></div>\n'


def figure_html(plot: Plot, png: bytes, turns: bool = False) -> str:
    width, height = (round(SCREEN_PIXELS_PER_DOT * n) for n in struct.unpack(">II", png[16:24]))
    return (f'<figure id="{plot.name}"><h3>{escape(plot.title)}</h3>\n{VIEWER * turns}'
            f'<img class="still" alt="{escape(plot.title)}" width="{width}" height="{height}" '
            f'src="data:image/png;base64,{base64.b64encode(png).decode()}">\n'
            f'<figcaption class="still">{escape(plot.caption)}</figcaption></figure>\n'
            + (table_html(plot.table) if plot.table else ""))


def paragraph_html(sentences: list[str]) -> str:
    return f"<p>{escape(' '.join(sentences))}</p>\n" if sentences else ""


def notice_html(name: str, title: str, sentences: list[str]) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>\n" for sentence in sentences)
    return (f'<section id="{name}" class="notice"><h2>{title}</h2><ul>\n{items}</ul></section>\n'
            if items else "")


def section_html(name: str, title: str, content: str) -> str:
    return f'<section id="{name}"><h2>{title}</h2>\n{content}</section>\n' if content else ""


def finding_html(finding: Finding) -> str:
    chance = "" if finding.chance is None else (
        f'<p class="chance"><strong>{escape(finding.chance[0])}</strong> '
        f"{escape(finding.chance[1])}</p>")
    return (f'<div class="finding"><h3>{escape(finding.name)}</h3>'
            f'<p class="meaning">{escape(finding.meaning)}</p>'
            f'<p class="value">{escape(finding.value)}</p>\n'
            f'{"".join(paragraph_html([line]) for line in finding.lines)}{chance}</div>\n')


def answer_html(warnings: list[str], answer: Answer, figures: str) -> str:
    findings = "".join(map(finding_html, answer.findings))
    return notice_html("warnings", "Warnings", warnings) + section_html(
        "answer", "Answer",
        f'<div class="findings">{findings}</div>\n' * bool(findings)
        + paragraph_html(answer.sentences) + "".join(map(table_html, answer.tables))
        + notice_html("ambiguities", "What the data leave open", answer.ambiguities) + figures)


def viewer_scripts(scene: dict[str, Any], library: str) -> tuple[str, str]:
    """The elements for the 3D view, and the clause of the policy that lets just them run."""
    # Without "<", no name can end the element or begin a comment in it.
    data = json.dumps(scene, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    packed = base64.b64encode(gzip.compress(library.encode(), 6, mtime=0)).decode()
    program = viewer.program()
    hashes = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode()
              for each in (program, library))
    return (f'<script type="application/json" id="scene">{data}</script>\n'
            f'<script type="application/gzip" id="library">{packed}</script>\n'
            f"<script>{program}</script>\n",
            "; script-src " + " ".join(f"'sha256-{each}'" for each in hashes))


class Page:
    """Collects the figures of the sections "answer", "method" and "diagnostics"."""

    def __init__(self, has_files: bool) -> None:
        self._figures = dict.fromkeys(("answer", "method", "diagnostics"), "")
        self._scripts = self._script_policy = ""
        self._notes = ["Each figure is also in the folder figures, as PDF and PNG."] * has_files

    def add(self, section: str, plot: Plot, png: bytes) -> None:
        library = viewer.library() if plot.scene else None
        self._figures[section] += figure_html(plot, png, library is not None)
        if plot.scene and library:
            scene = plot.scene()
            self._scripts, self._script_policy = viewer_scripts(scene, library)
            self._notes.append("The 3D view is drawn by plotly.js, under the MIT licence"
                               + ", on a coarsened surface" * scene["coarsened"] + ".")
        elif plot.scene:
            self._notes.append("With Python's plotly installed, the report has a 3D view of the "
                               "part that can be turned.")

    def html(self, name: str, warnings: list[str], answer: Answer, details: Table) -> str:
        method = paragraph_html(answer.method) + self._figures["method"]
        diagnostics = "".join(map(table_html, answer.diagnostics)) + self._figures["diagnostics"]
        return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}{self._script_policy}">
<title>{escape(name)}: {escape(answer.title)}</title>
<style>{STYLE}</style>
</head>
<body>
<header><h1>{escape(answer.title)}</h1><p>eigenbayes report on {escape(name)}</p></header>
{answer_html(warnings, answer, self._figures["answer"])}
{section_html("method", "Method and fit", method)}
{section_html("diagnostics", "Diagnostics", diagnostics)}
{section_html("details", "Details", table_html(details))}
<footer>{paragraph_html(self._notes)}</footer>
{self._scripts}</body>
</html>
"""
