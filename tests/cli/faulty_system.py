"""Runs the program in another environment, or on a system that fails on purpose."""

from unittest import mock

from support import ENVIRONMENT, PROGRAM


def environment(**variables):
    return mock.patch.dict(ENVIRONMENT, {name: str(value) for name, value in variables.items()})


def faulty_system(**faults):
    """faulty_system.cpp lists the faults."""
    return environment(LD_PRELOAD=PROGRAM.with_name("faulty_system.so"), **faults)
