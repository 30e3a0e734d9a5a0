"""`tl.compile`: record a step once, improve the record, and replay it. This package is internal.

Read it in this order:

    program    what a record is: equations over typed values
    capture    listens to one plain call, and writes that down
    passes     each makes a better program from a program
    python     writes a program as Python over NumPy or CuPy
    compiled   the function that `tl.compile` returns

The rest makes sure that a replay does what the plain call would have done:

    recording  runs the one call, and brings the following together
    reach      finds the tensors and settings that a function can get at
    mentions   which of them this call depended on
    binding    fetches them again at each call
    guards     what must not have changed
    effects    what the call leaves behind
    scheduled  makes an input of a momentum that a schedule moves
    chance     what it did with random numbers
    spying     hears what no op tells
    later      lets backward run through a result after the call has returned
"""
