"""Machine code on disk: one file for each key, which starts with a checksum of the rest."""

import contextlib
import hashlib
import pickle
import re
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, entrypoints, runtime, serialize

from bbw_gym.compiled.cache_keys import digest

# These say where code is kept, what is shown, and how threads and GPUs run. Any other setting
# counts as changing the code, so a new one can cost a compilation but never give a stale result.
_NO_EFFECT = re.compile("CACHE|CUDA|THREAD|^DUMP_|^COLOR_SCHEME$|^DISABLE_JIT$")


def _settings() -> str:
    names = [name for name in dir(numba.config) if name.isupper() and not _NO_EFFECT.search(name)]
    return repr([(name, getattr(numba.config, name)) for name in names])


_FIRST_SETTINGS = _settings()  # numba reads some of them only once


class DiskCache(caching.FunctionCache):
    """The cache of a function whose name contains its key's digest. numba chooses the folder.

    A damaged file is written anew, and a full or read-only disk costs only time.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Loaded code needs only these two. Setting up the whole of numba would be slow.
        runtime.rtsys.initialize(context)
        entrypoints.init_all()
        with contextlib.suppress(OSError, ImportError, AttributeError):  # missing or outdated
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, content = stored[:32], stored[32:]
            if hashlib.sha256(content).digest() == checksum:
                return self._impl.rebuild(context, pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that only this process has
            return
        content = serialize.dumps(self._impl.reduce(result))
        path = self._path(signature, result.codegen)
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = numba.__version__, llvmlite.__version__, np.__version__
        setup = versions, _FIRST_SETTINGS, _settings(), codegen.magic_tuple()
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest(signature, setup)}.nbc")
