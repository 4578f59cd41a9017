"""Real fldigi, run headless, as a source of transmissions."""
