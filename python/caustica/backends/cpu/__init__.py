"""The CPU back end: a thin layer over the core, whose threads and SIMD code are in C."""
