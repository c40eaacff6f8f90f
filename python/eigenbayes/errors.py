"""The package's exceptions, and how the library's errors become them."""

import base64
import pickle
import re
import signal
import traceback
from types import TracebackType

_MARK = "a Python function raised:"
# The library's messages name the command line's flags.
_FLAGS = {"--overwrite": "overwrite=True", "--resume": "resume=True", "--reuse": "reuse=",
          "--vary": "vary=", "--trust-drawing": "trust_drawing=True", "-o": "output="}


class InputError(ValueError):
    """Something that was given cannot be used. The message names the place and the way out."""


class ComputeError(RuntimeError):
    """The input was acceptable, but the computation or its output failed."""


class Interrupted(RuntimeError):
    """The run stopped on a signal, or because another rank did. Given a folder, it can resume."""


class RemoteTraceback(Exception):
    """The cause of an exception that another rank raised: its traceback there, as text."""


def _packed(error: BaseException, trace: TracebackType | None) -> str:
    """A user's exception, as the text that the library passes on to the other ranks."""
    try:
        pickled = pickle.dumps(error)
    except Exception:  # They then get a ComputeError.
        pickled = b""
    shown = "".join(traceback.format_exception(type(error), error, trace))
    return f"{_MARK}{base64.b64encode(pickled).decode()}\n{_ascii_only(shown)}"


def _ascii_only(text: str) -> str:
    """A traceback may hold file names that are no valid Unicode."""
    return text.encode("ascii", "backslashreplace").decode()


def _unpacked(message: str) -> BaseException:
    pickled, _, shown = message.removeprefix(_MARK).partition("\n")
    error: BaseException
    try:
        error = pickle.loads(base64.b64decode(pickled))
    except Exception:  # Its class cannot be rebuilt here.
        error = ComputeError(f"a function raised on another rank: {shown.splitlines()[-1]}")
    error.__cause__ = RemoteTraceback(f"\n{shown}")
    return error


def _from_library(kind: str, message: str, signal_number: int) -> BaseException:
    if kind == "failure" and message.startswith(_MARK):
        return _unpacked(message)
    message = re.sub(rf"(?<!\S)({'|'.join(_FLAGS)})(?![\w-])", lambda m: _FLAGS[m[1]], message)
    if kind == "stop":
        return (KeyboardInterrupt if signal_number == signal.SIGINT else Interrupted)(message)
    return (InputError if kind == "input" else ComputeError)(message)
