"""All of backpropagation. Read `op`, `graph`, `record` and `sweep`, in that order.

This package is internal: programs use the names that `tinygrad_lab` exports.
"""
