"""The names and codes that every sweep's Dataset has, in memory and on disk."""

from .._version import __version__

FORMAT = 1  # the version of the on-disk format, which docs/sweeps.md describes
FORMAT_ATTRIBUTE = "caustica_sweep_format"
ATTRIBUTES = {FORMAT_ATTRIBUTE: FORMAT, "caustica_version": __version__}

RESERVED_PREFIX = "sweep_"  # no parameter or result may start with this
STATUS, SECONDS, SEED, ERROR = "sweep_status", "sweep_seconds", "sweep_seed", "sweep_error"
PENDING, DONE, FAILED = range(3)  # the values of STATUS
