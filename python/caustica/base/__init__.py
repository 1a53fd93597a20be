"""Immutable values, validators, digests, stored-data migration and the runtime environment."""
