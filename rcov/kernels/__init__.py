"""Numba kernels: arrays in, arrays out, with no validation and no I/O."""
