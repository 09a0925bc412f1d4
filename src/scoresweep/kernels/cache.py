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
from collections.abc import Callable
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
_IMPORT = re.compile(rb"^ *(?:from|import) [^\n(]*(?:\([^)]*\))?", re.MULTILINE)


def folders() -> list[Path]:
    """Where kernels are looked for; they are saved in the first that can be written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "scoresweep")]
    user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "scoresweep")
    return [Path(__file__).with_name("__pycache__"), *([user] if user.is_absolute() else [])]


@cache
def _sources() -> dict[str, bytes]:
    """Read on import: the files may be upgraded under a live process."""
    files = (file for file in resources.files(__package__).iterdir() if file.is_file())
    return {file.name.partition(".")[0]: file.read_bytes() for file in files}


@cache
def _imported_by(module: str) -> set[str]:
    """The kernel modules that its import statements name. One too many does no harm."""
    statements = b" ".join(_IMPORT.findall(_sources()[module])).decode()
    return _sources().keys() & set(re.findall(r"\w+", statements))


@cache
def _source_digest(module: str) -> str:
    """Of the module and all that it imports from this folder, however indirectly."""
    needed = {module}
    while more := set().union(*map(_imported_by, needed)) - needed:
        needed |= more
    return hashlib.sha256(b"".join(_sources()[name] for name in sorted(needed))).hexdigest()


def cache_for(function: Callable[..., object]) -> caching.NullCache:
    """Only a function at the top of a kernel module is wholly described by that module's source."""
    package, _, module = function.__module__.rpartition(".")
    if package != __package__ or function.__closure__:
        return caching.NullCache()
    return KernelCache(module, function.__name__)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name
        self._sources = _source_digest(module)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, llvmlite.__version__
        settings = sorted(
            (name, value)
            for name, value in vars(numba.config).items()
            if name.isupper() and not _IDLE_SETTINGS.search(name)
        )
        identity = repr(
            (self._module, self._sources, versions, codegen.magic_tuple(), settings, str(signature))
        )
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
