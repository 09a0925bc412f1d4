"""Hatchling's build backend, and a hook that puts the common kernels into a wheel.

One process makes the common calls, which compiles their kernels for this machine's family of CPUs.
It tells each signature to a second, which compiles it for the other of AVX2 and AVX-512 and runs
nothing. An editable install does neither.
"""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import hatchling.build
from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parents[2]


def get_requires_for_build_wheel(config_settings=None):
    """Here and not in pyproject.toml, where an editable install would wait for them too."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return hatchling.build.get_requires_for_build_wheel(config_settings) + project["dependencies"]


class KernelsHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.cache = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        environment = {name: value for name, value in os.environ.items() if name[:6] != "NUMBA_"}
        environment["NUMBA_CACHE_DIR"] = self.cache.name
        if start("compile_kernels", env=environment).wait():
            self.app.display_warning("Some kernels are left out, and will compile on first use.")
        for kernel in Path(self.cache.name).rglob("*.kernel"):
            build_data["force_include"][str(kernel)] = f"scoresweep/kernels/compiled/{kernel.name}"

    def finalize(self, version, build_data, artifact_path):
        self.cache.cleanup()


def start(step, **options):
    """A function of this file in a new process, as Numba settles on a CPU once in each."""
    return subprocess.Popen([sys.executable, "-B", __file__, step], **options)


def compile_kernels():
    from scoresweep.kernels.processors import AVX2, AVX512, environment_for, own_family

    own, other = own_family(), {AVX2: AVX512, AVX512: AVX2}.get(own_family())
    leader = start("lead", env=os.environ | environment_for(own), stdout=subprocess.PIPE)
    if other:
        follower = start("follow", env=os.environ | environment_for(other), stdin=leader.stdout)
        leader.stdout.close()
        sys.exit(follower.wait() | leader.wait())
    leader.communicate()
    sys.exit(leader.returncode)


def lead():
    from numba.core import event

    from scoresweep.kernels.cache import KernelCache
    from scoresweep.warmup import make_common_calls

    pipe, sys.stdout = sys.stdout.buffer, sys.stderr

    class Teller(event.Listener):
        def on_start(self, compiling):
            pass

        def on_end(self, compiling):
            kernel, types = compiling.data["dispatcher"], compiling.data["args"]
            if isinstance(kernel._cache, KernelCache) and tuple(types) in kernel.overloads:
                pickle.dump((kernel.__module__, kernel.__qualname__, tuple(types)), pipe)
                pipe.flush()

    with event.install_listener("numba:compile", Teller()):
        make_common_calls()


def follow():
    while sys.stdin.buffer.peek(1):
        module, name, types = pickle.load(sys.stdin.buffer)
        members = vars(importlib.import_module(module)).values()
        next(one for one in members if getattr(one, "__qualname__", "") == name).compile(types)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "src"))
    globals()[sys.argv[1]]()
