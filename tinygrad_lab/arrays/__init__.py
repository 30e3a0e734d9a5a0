"""What the engine needs of an array library: devices, dtypes, and a few routines that NumPy and CuPy spell
differently. This package is internal: programs use the names that `tinygrad_lab` exports.
"""
