"""Sources of I/Q frames: generators, public data sets and users' files."""
