"""Puts a report together and writes its files."""

import os
import shutil
from pathlib import Path
from typing import Any

from . import record
from .answers import details, study_answer
from .contents import Contents
from .drawing import own_style, render
from .model_page import model_contents
from .page import Page, answer_html, figure_html
from .placement_page import placement_contents
from .results import BadFolder, Summary, read_study, read_summary, reading
from .run_page import Run, basis_contents
from .study_figures import study_plots


class WriteError(Exception):
    """The report cannot be stored."""


def contents_of(folder: Path, summary: Summary) -> Contents:
    if summary["command"] == "study":
        study, level = read_study(folder / "study.csv"), summary["level"]
        return Contents(study_answer(study, level), study_plots(study, level))
    if summary["command"] == "basis":
        return basis_contents(folder, summary)
    if summary["command"] == "place":
        return placement_contents(folder, summary)
    if "dimension" in summary:
        return Run(folder, summary).contents()
    return model_contents(folder, summary)


def compose(folder: Path, name: str, with_files: bool = True) -> tuple[str, dict[str, bytes]]:
    """The page, and the contents of the figures' files by name."""
    page, files, summary = Page(with_files), {}, read_summary(folder)
    with own_style():
        contents = contents_of(folder, summary)
        for section, plot in contents.plots():
            rendered = render(plot, with_files)
            page.add(section, plot, rendered["png"])
            files.update({f"{plot.name}.{suffix}": content for suffix, content in rendered.items()})
    return page.html(name, summary["warnings"], contents.answer, details(summary)), files


def single_page(folder: Path, name: str) -> str:
    with reading(folder):
        return compose(folder, name, False)[0]


def figures(folder: Path) -> dict[str, Any]:
    with reading(folder), own_style():
        contents = contents_of(folder, read_summary(folder))
        return {plot.name: plot.figure for _, plot in contents.plots()}


def glance(folder: Path) -> str:
    """The answer and its first figure, for a notebook."""
    with reading(folder), own_style():
        summary = read_summary(folder)
        contents = contents_of(folder, summary)
        first = next(iter(contents.answer_plots), None)
        shown = figure_html(first, render(first, False)["png"]) if first else ""
    return f"<div>{answer_html(summary['warnings'], contents.answer, shown)}</div>"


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
