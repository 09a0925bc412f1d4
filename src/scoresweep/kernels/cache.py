"""A disk cache for compiled kernels, in place of Numba's own.

Numba's cache misses an edit to a callee in another file, cannot read from a read-only folder,
raises where nothing is writable, and lets racing processes give two signatures one file name.
Here a file's name is a hash of everything that shaped its code, so none of that can happen.
"""

import hashlib
import os
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from scoresweep.atomic import replacing

# Every other setting of Numba's is taken to shape the code, so that a new one cannot spoil a cache.
_IDLE_SETTINGS = re.compile("CACHE|CUDA|THREAD|DISABLE_JIT|COLOR|YAML|WARN|PROFILER")


def folders() -> list[Path]:
    """Where kernels are looked for; they are saved in the first that can be written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "scoresweep")]
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "scoresweep")
    return [Path(__file__).with_name("__pycache__"), *([user] if user.is_absolute() else [])]


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for file in sorted(resources.files(__package__).iterdir(), key=lambda file: file.name):
        if file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self._name = name
        self._sources = _source_digest()  # read now: the files may be upgraded under a live process

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, llvmlite.__version__
        settings = sorted(
            (name, value)
            for name, value in vars(numba.config).items()
            if name.isupper() and not _IDLE_SETTINGS.search(name)
        )
        identity = repr((self._sources, versions, codegen.magic_tuple(), settings, str(signature)))
        return f"{self._name}-{hashlib.sha256(identity.encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context.codegen())
        for folder in folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, payload = content[:32], content[32:]
                if hashlib.sha256(payload).digest() == checksum:
                    rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        name = self._file_name(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        for folder in folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as file:
                    file.write(hashlib.sha256(payload).digest() + payload)
                return
