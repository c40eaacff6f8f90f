"""Keeps the list of the report's files in a result folder, as src/io/record.hpp describes it."""

import base64
import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE = ".eigenbayes"

# The figures of release 0.1.0, which kept no list. src/io/own_files.cpp recognises them likewise.
RELEASED_FIGURES = ("data", "posterior", "sections", "residuals", "eigenvalues", "eigenfunctions",
                    "prior_draws", "time", "traces", "ranks", "autocorrelation", "study_error",
                    "study_coverage", "study_radius", "study_acceptance")


def entry(name: str, content: bytes) -> str:
    return f"{zlib.crc32(content):08x} {len(content)} {name}\n"


def content_of(path: Path) -> bytes:
    """Empty for anything but a plain file: a link is the user's, wherever it leads."""
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps runs from replacing the results, and other reports from writing."""
    (folder / PRIVATE).mkdir(exist_ok=True)
    with (folder / PRIVATE / "record.lock").open("a") as file:
        with suppress(OSError):  # The file system has no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def recognise(folder: Path) -> Iterator[str]:
    page = content_of(folder / "report.html")
    if page.startswith(b"<!DOCTYPE html>") and b"</h1><p>eigenbayes report on " in page:
        yield "report.html"
    else:
        page = b""
    for figure in RELEASED_FIGURES:
        pdf, png = (content_of(folder / f"figures/{figure}.{suffix}") for suffix in ("pdf", "png"))
        # Matplotlib dates a PDF unless it is told not to, as the report does.
        has_pdf = b"/Creator (Matplotlib" in pdf and b"/CreationDate" not in pdf
        if has_pdf:
            yield f"figures/{figure}.pdf"
        # A page holds a copy of each PNG. Figures can also be older than the page.
        _, is_shown, rest = page.partition(f'<figure id="{figure}"'.encode())
        shown = rest.partition(b"</figure>")[0]
        if b"Matplotlib" in png and (base64.b64encode(png) in shown if is_shown else has_pdf):
            yield f"figures/{figure}.png"


def owned(folder: Path) -> dict[str, str]:
    """The entries, by name, of the files that are still as a report wrote them."""
    def present(name: str) -> str:
        return entry(name, content_of(folder / name))

    listing = folder / PRIVATE / "report"
    if not listing.exists():
        return {name: present(name) for name in recognise(folder)}
    listed = set(listing.read_text(errors="replace").splitlines(keepends=True))
    names = ["report.html", *(f"figures/{path.name}" for path in folder.glob("figures/*"))]
    names = [name for name in names if any(line.endswith(f" {name}\n") for line in listed)]
    return {name: present(name) for name in names if present(name) in listed}


def save(folder: Path, entries: list[str]) -> None:
    draft = folder / PRIVATE / "report.new"
    draft.write_text("".join(entries))
    draft.replace(draft.with_suffix(""))
