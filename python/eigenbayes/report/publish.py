"""Puts a report together and writes its files."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import record
from .drawing import Plot, own_style, render
from .page import answer_html, figure_html, page_html
from .results import BadFolder, Summary, read_study, read_summary, read_unknowns, reading
from .run_figures import run_plots
from .study_figures import study_plots
from .words import Answer, basis_answer, details, run_answer, study_answer


class WriteError(Exception):
    """The report cannot be stored."""


def contents(folder: Path) -> tuple[Summary, Answer, Iterable[Plot]]:
    summary = read_summary(folder)
    if summary["command"] == "study":
        study = read_study(folder / "study.csv")
        return summary, study_answer(study, summary["level"]), study_plots(study, summary["level"])
    unknowns = read_unknowns(folder, summary)
    is_basis = summary["command"] == "basis"
    answer = basis_answer(summary) if is_basis else run_answer(summary, unknowns)
    return summary, answer, run_plots(folder, summary, unknowns)


def compose(folder: Path, name: str, with_files: bool = True) -> tuple[str, dict[str, bytes]]:
    """The page, and the contents of the figures' files by name."""
    shown, files = [], {}
    with own_style():
        summary, answer, plots = contents(folder)
        for plot in plots:
            rendered = render(plot, with_files)
            shown.append(figure_html(plot, rendered["png"]))
            files.update({f"{plot.name}.{suffix}": content for suffix, content in rendered.items()})
    return page_html(name, summary["warnings"], answer, shown, details(summary), with_files), files


def single_page(folder: Path, name: str) -> str:
    with reading(folder):
        return compose(folder, name, False)[0]


def figures(folder: Path) -> dict[str, Any]:
    with reading(folder), own_style():
        return {plot.name: plot.figure for plot in contents(folder)[2]}


def glance(folder: Path) -> str:
    """The answer and its first figure, for a notebook."""
    with reading(folder), own_style():
        summary, answer, plots = contents(folder)
        first = next((plot for plot in plots if plot.name != "data"), None)
        shown = figure_html(first, render(first, False)["png"]) if first else ""
    return f"<div>{answer_html(summary['warnings'], answer)}{shown}</div>"


def replace_report(folder: Path, files: dict[str, bytes]) -> None:
    """Replaces the last report's files and no others, once all the new ones are written."""
    old = record.owned(folder)
    for name in files:
        if name not in old and os.path.lexists(folder / name):
            raise BadFolder(f"{folder / name} is not as eigenbayes wrote it, and the report would "
                            "replace it. Move it away.")
    draft = folder / record.PRIVATE / "figures"
    try:
        draft.mkdir(exist_ok=True)
        for name, content in files.items():
            (draft / Path(name).name).write_bytes(content)
        (folder / "figures").mkdir(exist_ok=True)
        new = [record.entry(name, content) for name, content in files.items()]
        # Both reports are listed meanwhile, so that a kill leaves no file unknown.
        record.save(folder, [*old.values(), *new])
        for name in old.keys() - files.keys():
            (folder / name).unlink()
        for name in files:
            shutil.move(draft / Path(name).name, folder / name)
        record.save(folder, new)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(folder: Path) -> Path:
    """Returns the page's path. Nothing is written unless all of the result can be read."""
    being_replaced = folder / record.PRIVATE / "ready"
    replaced = BadFolder(f"a run was replacing the results in {folder}. Repeat the report with "
                         "the command eigenbayes report.")
    with reading(folder):
        if being_replaced.exists():
            raise replaced
        summary = record.content_of(folder / "summary.json")
        page, drawn = compose(folder, folder.resolve().name)
    files = {f"figures/{name}": content for name, content in drawn.items()}
    files["report.html"] = page.encode(errors="replace")
    try:
        with record.locked(folder):
            if being_replaced.exists() or record.content_of(folder / "summary.json") != summary:
                raise replaced
            replace_report(folder, files)
    except OSError as cause:
        raise WriteError(f"cannot write {cause.filename or folder}: {cause.strerror}.") from cause
    return folder / "report.html"
