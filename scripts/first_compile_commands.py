#!/usr/bin/python3
"""Copies a compilation database, keeping only the first entry for each file.

clang-tidy checks a file once for every entry, and the kernels have one for each instruction set.
Precompiled headers are left out, since clang cannot read GCC's, and they hide missing includes.
"""
import argparse
import json
import re
from pathlib import Path

NAME = "compile_commands.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the build folder")
    parser.add_argument("target", type=Path, help="the folder for the copy")
    arguments = parser.parse_args()

    first: dict[str, object] = {}
    for entry in json.loads((arguments.source / NAME).read_text()):
        entry["command"] = re.sub(r" -include \S*cmake_pch\.hxx", "", entry["command"])
        first.setdefault(entry["file"], entry)
    arguments.target.mkdir(parents=True, exist_ok=True)
    (arguments.target / NAME).write_text(json.dumps(list(first.values()), indent=2))


if __name__ == "__main__":
    main()
