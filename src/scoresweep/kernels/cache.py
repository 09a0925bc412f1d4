"""A disk cache for compiled kernels, in place of Numba's own.

Numba's cache misses an edit to a callee in another file, cannot read from a read-only folder,
raises where nothing is writable, and lets racing processes give two signatures one file name.
Here a file's name is a hash of everything that shaped its code, so none of that can happen.
Code for this very processor is looked for first, and then code for its whole family.
"""

import hashlib
import os
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import product
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from scoresweep.atomic import replacing
from scoresweep.kernels.processors import features_of, own_family

# The folder, beside this file, of the kernels that come in a wheel.
SHIPPED = "compiled"

# Every other setting of Numba's is taken to shape the code, so that a new one cannot spoil a cache.
# Those that choose the processor count through their outcome.
_IDLE_SETTINGS = re.compile("CACHE|CUDA|THREAD|DISABLE_JIT|COLOR|YAML|WARN|PROFILER|CPU_|_AVX")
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
    """A cache, if the function's name and the kernel modules' source describe it wholly.

    So one that is made by another function must be given a name of its own.
    """
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    homes = [part.__module__.rpartition(".") for part in (function, *enclosed) if callable(part)]
    if "<" in function.__qualname__ or any(package != __package__ for package, _, _ in homes):
        return caching.NullCache()
    sources = " ".join(f"{module} {_source_digest(module)}" for _, _, module in homes)
    return KernelCache(function.__qualname__, sources)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, name: str, sources: str) -> None:
        self._name, self._sources = name, sources

    def _file_name(self, signature: Any, processor: tuple[str, ...]) -> str:
        versions = EXTENSION_SUFFIXES[0], numba.__version__, llvmlite.__version__  # Python's ABI
        settings = sorted(
            (name, value)
            for name, value in vars(numba.config).items()
            if name.isupper() and not _IDLE_SETTINGS.search(name)
        )
        identity = repr((self._sources, versions, processor, settings, str(signature)))
        return f"{self._name}-{hashlib.sha256(identity.encode()).hexdigest()[:32]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        processors = [context.codegen().magic_tuple()]
        if family := own_family():
            processors.append((processors[0][0], family, features_of(family)))
        names = [self._file_name(signature, processor) for processor in processors]
        for name, folder in product(names, [*folders(), resources.files(__package__) / SHIPPED]):
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, payload = content[:32], content[32:]
                if hashlib.sha256(payload).digest() == checksum:
                    rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        name = self._file_name(signature, result.codegen.magic_tuple())
        # The annotated source is slow to make, and names the folder that it was compiled in.
        payload = serialize.dumps(result._replace(type_annotation=None)._reduce())
        for folder in folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with replacing(folder / name) as file:
                    file.write(hashlib.sha256(payload).digest() + payload)
                return
