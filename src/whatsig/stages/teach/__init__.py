"""Teach an identifier new modes from a few clips of each."""

from whatsig.stages.teach.run import teach

__all__ = ["teach"]
