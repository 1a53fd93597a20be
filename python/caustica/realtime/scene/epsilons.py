"""Guards against division by zero, too small to change any other result."""

TINY32 = 1e-30  # for float32 arithmetic
TINY64 = 1e-300  # for float64 arithmetic
