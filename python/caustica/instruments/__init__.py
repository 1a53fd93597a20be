"""Ray queries, ray tracing through optics, photon tracing and irradiance sensors."""
