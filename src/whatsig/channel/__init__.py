"""The channel simulator: impairments and augmentations."""
