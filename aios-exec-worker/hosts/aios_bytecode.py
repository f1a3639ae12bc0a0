"""Keeps compiled Python between runs, and starts the host whose text is the last argument.

This file alone is compiled at every start, so it is short.
"""

import sys

# `python -c` puts the project first on the path, where a `json.py` would displace the real one.
sys.path.sort(key=lambda folder: folder == "")

import marshal
import os
from binascii import crc32
from types import CodeType

FOLDER = os.path.join(os.getcwd(), ".aios", "bytecode")


def compiled(path: str, source: bytes) -> CodeType:
    """Python's own cache goes by the second, so a script that was just edited could run stale."""
    entry = os.path.join(FOLDER, f"{crc32(os.fsencode(path)):08x}")
    key = os.fsencode(f"{sys.version} {sys.flags.optimize} {path} {len(source)}\n") + source
    try:
        with open(entry, "rb") as file:
            checksum, is_current, body = file.read(8), file.read(len(key)) == key, file.read()
        if is_current and checksum == b"%08x" % crc32(body):
            return marshal.loads(body)  # type: ignore[no-any-return]
    except OSError:
        pass
    code = compile(source, path, "exec", dont_inherit=True)
    body = marshal.dumps(code)
    try:
        if not os.path.isdir(FOLDER):
            os.mkdir(FOLDER)
        with open(f"{entry}.{os.getpid()}", "wb") as draft:
            draft.writelines((b"%08x" % crc32(body), key, body))
        os.replace(draft.name, entry)
    except OSError:
        pass
    return code


sys.modules["aios_bytecode"] = sys.modules[__name__]
exec(compiled("<aios>", os.fsencode(sys.argv.pop())), {"__name__": "aios_host"})
