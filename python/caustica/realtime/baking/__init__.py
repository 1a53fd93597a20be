"""Precomputed diffuse lighting: surfels, the light map atlas and irradiance probes."""
