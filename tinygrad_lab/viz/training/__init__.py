"""`viz.watch`: what each layer does during training, and what goes wrong. This package is internal.

parameters a model's weights, by layer
engine     hooks into our engine, and hands over plain numbers: the `readings`
pytorch    the same for PyTorch
forward    reads one forward pass as layers
steps      divides a loop into steps, and chooses those that get a close look
history    those numbers over time, in bounded memory
vitals     what is normal for this run
symptoms   what looks wrong at one step, and the words for it
findings   which symptoms last, and which of them are causes
picture    the charts, as HTML
run        what `viz.watch` returns
"""
