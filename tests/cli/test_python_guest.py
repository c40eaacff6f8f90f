"""The package shares its process well. Each test has a Python of its own."""

import pytest

from package import PRELUDE, attempt_script, run_script

LONG_CASE = """
LONG = small_case({"mesh.cells": 60, "mesh.degree": 4, "prior.modes": 3000, "truth.points": 900})
"""


def test_it_changes_nothing_for_good(work):
    run_script(work, """
        import ctypes, os, signal, subprocess
        del os.environ["OPENBLAS_NUM_THREADS"], os.environ["OMPI_MCA_pml"]
        blas = ctypes.CDLL("libopenblas.so.0")
        blas.openblas_set_num_threads(2)
        libc = ctypes.CDLL(None)

        def handler(number):
            action = (ctypes.c_void_p * 32)()
            libc.sigaction(number, None, action)
            return action[0]

        def state():
            return (subprocess.check_output("env"), blas.openblas_get_num_threads(), os.getcwd(),
                    [handler(number) for number in range(1, 32)])

        signal.signal(signal.SIGTERM, print)
        before = state()
        eb.run(small_case(), output="case").update(eb.simulate(small_case()))
        eb.sample(eb.GaussianPrior.independent(0, 1), potential=lambda u: u @ u, output="own")
        assert state() == before""")


@pytest.mark.parametrize("output", [None, "out"])
def test_other_threads_go_on_and_ctrl_c_stops_it(work, output):
    run_script(work, f"""
        import os, signal, threading, time

        def interrupt():
            time.sleep(1)
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        threading.Thread(target=interrupt).start()
        start = time.process_time()
        try:
            eb.run(LONG, output={output!r})
        except KeyboardInterrupt:
            # Its work, not the clock's time: the whole run takes nearly a minute.
            assert time.process_time() - start < 20
        else:
            raise SystemExit("it ran to the end")
        assert eb.run(small_case()).converged""", prelude=PRELUDE + LONG_CASE)


def test_threads_take_turns_and_a_model_may_run_a_case(work):
    run_script(work, """
        from concurrent.futures import ThreadPoolExecutor

        def evidence(_):
            return eb.run(small_case()).summary["log_evidence"]

        assert len(set(ThreadPoolExecutor(3).map(evidence, range(9)))) == 1
        first = [evidence]
        eb.sample(eb.GaussianPrior.independent(0, 1), steps=10,
                  potential=lambda u: first.pop()(u) if first else 0)""")


def test_a_thousand_runs_and_failures_leak_nothing(work):
    run_script(work, """
        import gc, os
        rod = small_case({"mesh": {"shape": "interval", "cells": 4, "degree": 3}, "prior.modes": 3,
                          "truth.points": 5, "output.draws": 0})
        prior = eb.GaussianPrior.independent([0, 0], 1)

        def raises(kind, work):
            try:
                work()
            except kind:
                return
            raise SystemExit("nothing was raised")

        def use(count):
            for k in range(count):
                saved = {"output": "out", "overwrite": True} if k % 20 == 0 else {}
                result = eb.run(rod, quiet=True, **saved)
                result.update(result.arrays["data/value"], quiet=True).at(0.5)
                raises(eb.InputError, lambda: eb.run(rod, set={"output.probes": [7]}))
                raises(eb.InputError, lambda: result.at(7))
                raises(ZeroDivisionError, lambda: eb.sample(prior, potential=lambda u: 1 // 0))
            gc.collect()
            with open("/proc/self/statm") as sizes:
                return (int(sizes.read().split()[1]) * 4096, len(os.listdir("/proc/self/fd")),
                        len(gc.get_objects()))

        before, after = use(200), use(1000)
        assert after[0] - before[0] < 1e6 and after[1] == before[1], (before, after)
        assert after[2] - before[2] < 100, (before, after)""")


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_users_exception_reaches_every_rank_with_its_traceback(work, ranks):
    run_script(work, """
        import traceback
        from mpi4py import MPI
        calls = []

        class Diverged(Exception):
            pass

        def my_solver(u):
            calls.append(0)
            if len(calls) == 2000 and MPI.COMM_WORLD.rank == MPI.COMM_WORLD.size - 1:
                raise Diverged("at step 7")
            return u

        for _ in range(2):
            calls.clear()
            try:
                eb.sample(eb.GaussianPrior.independent(0, 1), forward=my_solver, data=[1], sigma=1,
                          steps=5000)
            except Diverged as error:
                assert str(error) == "at step 7" and "in my_solver" in traceback.format_exc()
            else:
                raise SystemExit("nothing was raised")""", ranks)


def test_a_rank_that_fails_outside_ends_the_job(work):
    done = attempt_script(work, """
        import os
        eb.check(small_case())
        assert os.environ.get("PMIX_RANK", os.environ.get("PMI_RANK")) == "0", "my own mistake"
        eb.run(small_case())""", 2)
    assert done.returncode != 0 and "my own mistake" in done.stderr


# Debian's petsc4py is found through PETSC_DIR, which has this default.
THEIRS = """
import sys
sys.path.append("/usr/lib/petsc/lib/python3/dist-packages")
from mpi4py import MPI
from petsc4py import PETSc
PETSc.Options()["eps_type"] = "no_such_type"
"""


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("ours_first", [True, False])
def test_it_works_beside_mpi4py_and_petsc4py(work, ranks, ours_first):
    ours = (PRELUDE + "CASE = small_case({'mesh.cells': 10, 'mesh.degree': 3})\n"
            "kept = eb.run(CASE)\n")
    run_script(work, """
        world = MPI.COMM_WORLD
        vector = PETSc.Vec().createMPI(10)
        vector.set(1)
        again = eb.run(CASE)
        assert vector.sum() == 10 and vector.getComm().size == world.size == again.summary["ranks"]
        assert PETSc.Options()["eps_type"] == "no_such_type"
        assert again.summary["log_evidence"] == kept.summary["log_evidence"]
        if world.rank == 0:
            alone = eb.run(CASE, comm=MPI.COMM_SELF)
            assert alone.summary["ranks"] == 1
        try:
            PETSc.KSP().create().setType("no_such_type")
        except PETSc.Error:
            kept.at([0.5, 0.5])""", ranks, prelude=ours + THEIRS if ours_first else THEIRS + ours)
