"""The `seed` argument, and the sampler's key that it gives."""

from __future__ import annotations

import hashlib
from contextvars import ContextVar

from ..base.values import integer

MAX_SEED = 2**64 - 1

# While this holds a list, every call appends its seed to it. Sweeps record seeds that way.
seeds_used: ContextVar[list[int] | None] = ContextVar("seeds", default=None)


def checked_seed(seed: int) -> int:
    seed = integer("seed", seed, 0, MAX_SEED)
    if (seeds := seeds_used.get()) is not None:
        seeds.append(seed)
    return seed


def sampler_key(seed: int) -> int:
    """A 32-bit hash, which decorrelates consecutive seeds."""
    digest = hashlib.blake2s(seed.to_bytes(8, "little"), digest_size=4).digest()
    return int.from_bytes(digest, "little")
