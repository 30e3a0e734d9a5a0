"""Make XLA round each product, as NumPy does.

XLA turns a · b + c into one instruction that rounds only once, and has no setting against it. Then
a · a − b · b is not 0 where a equals b: a tie is lost, and a root of it may be NaN. So each product is first
added to a −0 that XLA cannot see into. That changes no number, and the one instruction is spent on it.
"""

import re

_PRODUCT = re.compile(r"^ {4}(%\S+) = (stablehlo\.multiply .* : (tensor<(?:\d+x)*(f\d+)>))$", re.MULTILINE)


def with_rounded_products(text: str) -> str:
    """The text of a module with one function, rewritten."""
    zeros: dict[str, str] = {}  # the name of the −0 of each type

    def rounded(product: re.Match[str]) -> str:
        name, instruction, whole, dtype = product.groups()
        cell, lines = f"tensor<{dtype}>", []
        if cell not in zeros:
            zeros[cell] = f"%hidden.{dtype}"
            lines.append(f"%zero.{dtype} = stablehlo.constant dense<-0.0> : {cell}")
            lines.append(f"{zeros[cell]} = stablehlo.optimization_barrier %zero.{dtype} : {cell}")
        lines.append(
            f"{name}.zero = stablehlo.broadcast_in_dim {zeros[cell]}, dims = [] : ({cell}) -> {whole}"
        )
        lines.append(f"{name}.exact = {instruction}")
        lines.append(f"{name} = stablehlo.add {name}.exact, {name}.zero : {whole}")
        return "\n".join(f"    {line}" for line in lines)

    return _PRODUCT.sub(rounded, text)
