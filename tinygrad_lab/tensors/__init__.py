"""Tensor: PyTorch's methods on top of the core, and all that the core leaves out, such as views and writes.

`tensor` joins the families of methods, which are a file each and do not import one another.
This package is internal: programs use the names that `tinygrad_lab` exports.
"""
