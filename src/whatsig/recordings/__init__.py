"""Files and streams to samples."""

AUDIO_RATE_HZ = 8000
"""The rate at which all audio is stored and identified."""
