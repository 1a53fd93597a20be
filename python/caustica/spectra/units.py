"""Wavelength units."""

NM_PER_UM = 1000

# Wavelengths below this many nm were almost certainly given in µm or m. They are rejected, since
# they would silently render black.
MIN_PLAUSIBLE_NM = 30
