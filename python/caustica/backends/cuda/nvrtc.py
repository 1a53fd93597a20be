"""Compiles one file with NVRTC: `python nvrtc.py OUTPUT SOURCE ARCHITECTURE OPTION...`.

It runs as a subprocess, because a call to NVRTC cannot be interrupted.
"""

import ctypes
import sys
from pathlib import Path


def main(output: str, source: str, architecture: str, *options: str) -> str | None:
    """Returns an error message, or None. `architecture` is a number such as 90."""
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    try:
        nvrtc = ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
    except DynamicLibNotFoundError:
        return "NVRTC was not found. In caustica's folder, run: pip install '.[cuda]'"
    count, program = ctypes.c_int(), ctypes.c_void_p()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    supported = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(supported)
    # A GPU that is newer than NVRTC gets PTX, which its driver compiles.
    is_supported = int(architecture) in supported[:]
    target = f"sm_{architecture}" if is_supported else f"compute_{max(supported)}"

    def result(name: str) -> bytes:
        size = ctypes.c_size_t()
        nvrtc[f"nvrtcGet{name}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        nvrtc[f"nvrtcGet{name}"](program, buffer)
        return buffer.raw

    text, name = Path(source).read_bytes(), Path(source).name.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None)
    flags = [word.encode() for word in (f"--gpu-architecture={target}", *options)]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    log = result("ProgramLog").rstrip(b"\0").decode(errors="replace")
    if failed:
        return log or f"NVRTC failed with error {failed}"
    print(log, end="")
    Path(output).write_bytes(result("CUBIN" if is_supported else "PTX"))
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
