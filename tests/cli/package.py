"""The Python package of the build under test, here and in child processes."""

import sys
import textwrap

from support import ENVIRONMENT, MPIEXEC, PROGRAM, ROOT, execute

PATH = [str(PROGRAM.parents[1] / "python"), str(ROOT / "examples/python"), str(ROOT / "tests/cli")]
sys.path[:0] = PATH
sys.dont_write_bytecode = True
ENVIRONMENT["PYTHONPATH"] = ":".join(PATH)

import eigenbayes as eb  # noqa: E402, F401

PRELUDE = "import numpy as np\nimport eigenbayes as eb\nfrom support import small_case\n"


def attempt_script(work, text, ranks=1, prelude=PRELUDE):
    script = work.write("script.py", prelude + textwrap.dedent(text))
    launcher = [*MPIEXEC, "-n", ranks] if ranks > 1 else []
    return execute([*launcher, sys.executable, "-B", script], work.folder)


def run_script(work, text, ranks=1, **options):
    done = attempt_script(work, text, ranks, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
