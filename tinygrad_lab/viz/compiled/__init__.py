"""`viz.show(step)` for a function from `tl.compile`. This package is internal, and loads on first use.

passes   what each pass did, as lines that went and came
memory   which buffer holds what over time
source   the generated Python, and each equation's line of it
words    a few sentences on each step, with the program's own counts
view     all of that beside the source, for `viz/compiled.js` to play
"""
