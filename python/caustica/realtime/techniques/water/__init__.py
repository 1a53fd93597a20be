"""Caustic textures and foam."""
