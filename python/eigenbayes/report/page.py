"""Lays out the HTML page. All text is escaped here."""

import base64
import struct
from html import escape

from .drawing import Plot
from .words import Answer, Table

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem; margin-bottom: 0 }
h2 { font-size: 1.2rem; margin: 2rem 0 .5rem }
header p, figcaption { color: #555; margin-top: .2rem }
#warnings { background: #fff4e0; border-left: 4px solid #d55e00; padding: .6rem 1rem }
#ambiguities { background: #eaf3f9; border-left: 4px solid #0072b2; padding: .6rem 1rem }
section > ul, #warnings h2, #ambiguities h2 { margin: .2rem 0 }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
td { white-space: nowrap }
tr > :first-child { text-align: left; padding-left: 0; white-space: normal }
figure { margin: 0; break-inside: avoid }
img { display: block; max-width: 100%; height: auto }
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
SCREEN_PIXELS_PER_DOT = 0.7


def table_html(table: Table) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(row("td", cells) for cells in table.rows)
    return f'<div class="table"><table>\n{row("th", table.header)}{body}</table></div>\n'


def figure_html(plot: Plot, png: bytes) -> str:
    width, height = (round(SCREEN_PIXELS_PER_DOT * n) for n in struct.unpack(">II", png[16:24]))
    return (f'<figure id="{plot.name}"><h2>{escape(plot.title)}</h2>\n'
            f'<img alt="{escape(plot.title)}" width="{width}" height="{height}" '
            f'src="data:image/png;base64,{base64.b64encode(png).decode()}">\n'
            f"<figcaption>{escape(plot.caption)}</figcaption></figure>\n"
            + (table_html(plot.table) if plot.table else ""))


def notice_html(name: str, title: str, sentences: list[str]) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>\n" for sentence in sentences)
    return f'<section id="{name}"><h2>{title}</h2><ul>\n{items}</ul></section>' if items else ""


def answer_html(warnings: list[str], answer: Answer) -> str:
    return f"""{notice_html("warnings", "Warnings", warnings)}
<section id="answer"><h2>Answer</h2>
<p>{escape(" ".join(answer.sentences))}</p>
{"".join(map(table_html, answer.tables))}</section>
{notice_html("ambiguities", "What the data leave open", answer.ambiguities)}"""


def page_html(name: str, warnings: list[str], answer: Answer, figures: list[str],
              details: Table, has_files: bool) -> str:
    footer = "<footer>Each figure is also in the folder figures, as PDF and PNG.</footer>"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{escape(name)}: {escape(answer.title)}</title>
<style>{STYLE}</style>
</head>
<body>
<header><h1>{escape(answer.title)}</h1><p>eigenbayes report on {escape(name)}</p></header>
{answer_html(warnings, answer)}
{"".join(figures)}<section id="details"><h2>Details</h2>
{table_html(details)}</section>
{footer * has_files}
</body>
</html>
"""
