"""The CUDA back end. This package compiles and launches the kernels of csrc/backends/cuda, and owns
their memory. `backend` is its entry point."""
