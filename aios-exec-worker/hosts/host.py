"""Calls the functions of Python scripts for aios: one JSON line in, one out, on descriptor 3.

Every import here delays the first step, so the rare ones are made where they are needed.
"""

from __future__ import annotations

import sys

# `python -c` puts the project first on the path, where a `json.py` would displace the real one.
sys.path.sort(key=lambda folder: folder == "")

import json
import os
import select
import time
from types import CoroutineType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CHANNEL = 3
SPIN_SECONDS = 0.0002

modules: dict[str, ModuleType] = {}
environment: dict[str, str] = {}


class PermanentError(Exception):
    """Another try would fail in the same way."""


def load(path: str) -> ModuleType:
    if path not in modules:
        folder, file = os.path.split(path)
        if folder not in sys.path:
            sys.path.insert(0, folder)
        # A name of its own, so that a script called `json.py` displaces nothing.
        module = ModuleType("aios_script_" + file.replace(".", "_"))
        module.__file__ = path
        sys.modules[module.__name__] = module
        try:
            with open(path, "rb") as source:
                code = compile(source.read(), path, "exec", dont_inherit=True)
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


def serve() -> None:
    # A cached module that was edited within the same second would be run stale.
    sys.dont_write_bytecode = True
    os.set_inheritable(CHANNEL, False)
    sys.stdout = sys.stderr
    root = os.getcwd()
    channel = select.poll()
    channel.register(CHANNEL, select.POLLIN)
    decode = json.JSONDecoder().raw_decode
    encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=to_json).encode
    with open(CHANNEL, "rb") as calls, open(CHANNEL, "wb", closefd=False) as replies:
        # Each form of a value is let go once the next is made, as it may be large.
        while calls.peek(1):
            try:
                reply = encode({"value": invoke(decode(calls.readline().decode())[0])}).encode()
            except (Exception, SystemExit) as error:
                reply = json.dumps({"failure": describe(error)}).encode()
            sys.stderr.flush()
            replies.writelines((reply, b"\n"))
            del reply
            replies.flush()
            os.chdir(root)
            spin_until_called(channel.poll)


serve()
