"""The stored data-set format, its splits and its windows."""
