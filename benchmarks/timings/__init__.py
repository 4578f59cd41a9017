"""The parts of speed.py. Each has `run(bench)`, which prints one table."""
