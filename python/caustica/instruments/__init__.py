"""Measurements other than images: ray queries, ray tracing through optics, photon tracing and
irradiance sensors."""
