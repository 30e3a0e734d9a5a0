"""PyTorch's graphs, as a source of pictures. It is imported only once the user's program has PyTorch.

private    every name of PyTorch's that is not public
nodes      walks the graph
notes      what is kept of a node: its operands and results, and the call that made it
recorder   writes those notes inside `viz.record()`
rules      asks a node for its gradients, even after backward has freed it
functions  asks a user's Function, on a copy of its ctx
values     the graph's values, and their numbers
pieces     each node, with its operands and its rule
linear     joins the pieces of a linear layer
twins      our own op for the same function, which has the words and answers what-ifs
ops        a node as an Op
steps      a piece as a Step
program    all of that as a Program
"""
