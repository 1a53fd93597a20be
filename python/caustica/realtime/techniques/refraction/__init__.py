"""Refraction, dispersion and absorption in glass and water."""
