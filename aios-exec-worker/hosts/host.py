"""Calls the functions of Python scripts for aios: one JSON line in, one out, on descriptor 3.

Every import here delays the first step, so the rare ones are made where they are needed.
"""

from __future__ import annotations

import os
import select
import sys
import time
from types import CoroutineType, ModuleType, SimpleNamespace

from aios_bytecode import compiled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

CHANNEL = 3
ROOT = os.getcwd()
JSON_NEEDS = {
    "json",
    "re",
    "enum",
    "collections",
    "copyreg",
    "functools",
    "keyword",
    "operator",
    "reprlib",
}
PIECE_BYTES = 65536
SPIN_SECONDS = 0.0002

modules: dict[str, ModuleType] = {}
environment: dict[str, str] = {}


class PermanentError(Exception):
    """Another try would fail in the same way."""


def load(path: str) -> ModuleType:
    if path not in modules:
        folder, file = os.path.split(path)
        if folder not in sys.path:
            # A script called `keyword.py` must not break another's `import json`.
            if any(name.partition(".")[0] in JSON_NEEDS for name in os.listdir(folder)):
                import json  # noqa: F401
            sys.path.insert(0, folder)
        # A name of its own, so that a script called `json.py` displaces nothing.
        module = ModuleType("aios_script_" + file.replace(".", "_"))
        module.__file__ = path
        sys.modules[module.__name__] = module
        try:
            with open(path, "rb") as source:
                code = compiled(path, source.read())
        except (OSError, SyntaxError) as error:
            raise PermanentError(f"{type(error).__name__}: {error}") from None
        exec(code, module.__dict__)
        modules[path] = module
    return modules[path]


def find_function(path: str, names: list[str]) -> Callable[..., Any]:
    module = load(path)
    for name in names:
        function: Callable[..., Any] | None = getattr(module, name, None)
        if callable(function):
            return function
    wanted = " or ".join(f"`{name}`" for name in names)
    raise PermanentError(
        f"{os.path.basename(path)} has no function {wanted}; define it, "
        "or add `mode: process` to run the file as a program"
    )


def invoke(call: dict[str, Any]) -> object:
    for name, value in call["environment"].items():
        if environment.get(name) != value:
            os.environ[name] = environment[name] = value
    function = find_function(call["path"], call["names"])
    arguments = call["arguments"]
    result = function(*arguments) if isinstance(arguments, list) else function(arguments)
    if isinstance(result, CoroutineType):
        import asyncio

        return asyncio.run(result)
    return result


def to_json(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"its result holds a {type(value).__name__}, which JSON cannot carry")


def json_codec() -> tuple[Callable[[str, int], Any], Callable[[object, int], Iterable[str]]]:
    """The parts of `json` that are in C. Importing it whole is half as slow as starting Python."""
    try:
        from _json import encode_basestring, make_encoder, make_scanner
    except ImportError:
        import json

        encoder = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=to_json)
        return json.JSONDecoder().raw_decode, lambda value, _: [encoder.encode(value)]
    parsers = {"parse_float": float, "parse_int": int, "parse_constant": float}
    reading: Any = SimpleNamespace(strict=True, object_hook=None, object_pairs_hook=None, **parsers)
    writer = make_encoder({}, to_json, encode_basestring, None, ":", ",", False, False, False)
    return make_scanner(reading), writer


def describe(error: BaseException) -> dict[str, object]:
    if isinstance(error, PermanentError):
        return {"message": str(error), "cause": "permanent"}
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    return {"message": f"{type(error).__name__}: {error}", "cause": "transient"}


def spin_until_called(poll: Callable[[int], object]) -> None:
    """In a chain of quick steps, the next call comes sooner than a sleeper can be woken."""
    deadline = time.perf_counter() + SPIN_SECONDS
    while not poll(0) and time.perf_counter() < deadline:
        os.sched_yield()


def receive() -> str:
    """Empty at the end. A call is sent only once the last is answered, so no read takes in two."""
    pieces = [os.read(CHANNEL, PIECE_BYTES)]
    while pieces[-1] and not pieces[-1].endswith(b"\n"):
        pieces.append(os.read(CHANNEL, PIECE_BYTES))
    line = b"".join(pieces)
    del pieces
    return line.decode()


def send(line: bytes) -> None:
    sent = os.write(CHANNEL, line)
    while sent < len(line):
        sent += os.write(CHANNEL, memoryview(line)[sent:])


def serve() -> None:
    # A cached module that was edited within the same second would be run stale.
    sys.dont_write_bytecode = True
    os.set_inheritable(CHANNEL, False)
    sys.stdout = sys.stderr
    channel = select.poll()
    channel.register(CHANNEL, select.POLLIN)
    decode, encode = json_codec()
    # One name holds each form of a value in turn, as it may be large.
    message: Any
    while message := receive():
        try:
            message = decode(message, 0)[0]
            message = invoke(message)
            message = encode({"value": message}, 0)
            message = "".join((*message, "\n"))
            message = message.encode()
        except (Exception, SystemExit) as error:
            message = encode({"failure": describe(error)}, 0)
            message = "".join((*message, "\n")).encode(errors="replace")
        sys.stderr.flush()
        send(message)
        del message
        os.chdir(ROOT)
        spin_until_called(channel.poll)


serve()
