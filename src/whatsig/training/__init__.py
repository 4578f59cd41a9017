"""The training loop, objectives and export."""
