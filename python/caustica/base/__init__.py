"""Immutable values, argument checks, digests, progress bars and optional dependencies."""
