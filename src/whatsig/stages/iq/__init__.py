"""The stages that train I/Q frame classifiers."""
