"""From samples to named signals: isolate, classify, verify, track. No torch, no SciPy."""
