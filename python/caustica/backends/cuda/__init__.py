"""The core's work on an NVIDIA GPU. This schedules it and owns its memory; the kernels are in
csrc/cuda."""
