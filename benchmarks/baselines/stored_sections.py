"""Prints the posterior's mean and sd at each point of the sections in a result.h5, as JSON pairs.

They are those before the link, where the chains' estimates have no heavy tails.

usage: stored_sections.py FILE
"""
import json
import sys

import h5py  # type: ignore

if __name__ == "__main__":
    with h5py.File(sys.argv[1], "r") as file:
        print(json.dumps([
            pair for section in file["sections"].values()
            for pair in zip(*(section.get(f"latent_{name}", section[name])[:].tolist()
                              for name in ("mean", "sd")))]))
