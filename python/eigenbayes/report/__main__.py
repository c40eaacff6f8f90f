"""Writes FOLDER/report.html and FOLDER/figures/ from the results stored in FOLDER."""

import argparse
import importlib.util
import logging
import sys
import warnings
from pathlib import Path


def stop(status: int, message: str) -> int:
    print(" ".join(message.splitlines()), file=sys.stderr)
    return status


def can_import(name: str) -> bool:
    try:
        importlib.import_module(name)
    except ImportError:
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="eigenbayes report", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder: Path = parser.parse_args().folder

    # The libraries remark on font caches and missing glyphs, which a user cannot act on.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if missing := [name for name in ("matplotlib", "h5py") if not can_import(name)]:
        packages = " ".join(f"python3-{name}" for name in missing)
        return stop(1, f"the report needs {' and '.join(missing)} in {sys.executable}. Install "
                       f"{packages}, or name another Python in EIGENBAYES_PYTHON.")

    from .publish import WriteError, publish
    from .results import BadFolder
    try:
        page = publish(folder)
    except BadFolder as problem:
        return stop(2, str(problem))
    except WriteError as problem:
        return stop(1, str(problem))
    sys.stdout.buffer.write(b"The report is in " + bytes(page) + b"\n")
    return 0


def become_a_package() -> str:
    """For a folder that is run by its path. Its parent must stay off the path, since that may be
    the system's folder of packages while this is another Python."""
    spec = importlib.util.spec_from_file_location("eigenbayes_report",
                                                  Path(sys.path.pop(0), "__init__.py"))
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    return spec.name


if __name__ == "__main__":
    __package__ = __package__ or become_a_package()
    __spec__ = None
    sys.exit(main())
