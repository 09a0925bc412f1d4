"""Figures as the JSON that the page holds."""

from __future__ import annotations

import base64
import json
import zlib
from typing import Any

import numpy as np

COMPACT: dict[str, Any] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}


def plain(value: Any) -> Any:
    """For JSON, which has no NaN. Fractions keep 13 digits, on which all back ends agree."""
    if isinstance(value, np.ndarray) and ((value % 1 == 0) & (abs(value) <= 2**53)).all():
        return value.astype(np.int64).tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: plain(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if not isinstance(value, float):
        return value
    if value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return float(f"{value:.13g}") if abs(value) < 1e308 else None


def size_of(value: object) -> int:
    """The bytes that it takes in the page."""
    return len(json.dumps(plain(value), **COMPACT).encode())


def packed(value: object) -> str:
    """For text that repeats itself. A browser unpacks it with a `DecompressionStream`."""
    return base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()
