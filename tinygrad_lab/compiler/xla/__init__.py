"""The XLA back end. Only the runner needs jaxlib.

An op's own `forward` is run on symbols, which write down instructions where arrays would compute:

    symbol      a value that is not known yet, and looks like a NumPy array
    hlo         StableHLO's instructions
    functions   NumPy's functions, in those instructions
    indexing    x[key], and writes to it
    matrices    NumPy's linear algebra
    rules       from an equation to instructions
    lowering    the few ops whose `forward` needs real memory
    images      faster forms of convolution and pooling
    module      a whole program as text
    bundles     packs small inputs and outputs together
    rounding    keeps XLA from fusing a product with a sum
    runner      compiles that text, and carries arrays in and out
"""
