"""What signal is that? Radio-signal classifiers and the pipeline that trains them."""

import os

__version__ = "0.2.0"

# Libraries read these as they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
