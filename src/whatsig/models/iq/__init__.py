"""Networks that classify I/Q frames.

Each is built from a frame length and a number of classes, takes (N, 2, length) at unit power,
and returns (logits, embedding). Where a source treats a frame as a 2 x length image, a 1-D
convolution over the stacked rows does the same sums with the same number of parameters.
"""
