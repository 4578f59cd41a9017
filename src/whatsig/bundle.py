"""The one model format: a folder with an ONNX graph and a description of it.

The graph maps a batch of inputs to `scores` (logits, one per label) and `embedding`. An
identifier's takes the rows of one signal, and also gives its `edges`.
Neither file can run code when it is loaded.
"""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from whatsig.errors import WhatsigError

FORMAT_VERSION = 1
GRAPH_FILE = "model.onnx"
CARD_FILE = "bundle.json"

onnxruntime.disable_telemetry_events()  # Windows' own, which the variable does not stop.


@dataclass(frozen=True)
class Card:
    """What a bundle says about its graph."""

    kind: Literal["identifier", "spectrogram", "frames"]
    """What the graph takes: an isolated signal's features, a spectrogram, or I/Q frames."""
    labels: list[str]
    frontend: dict[str, Any]
    """Settings of the code that turns samples into the graph's input."""
    provenance: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(json.dumps(asdict(self), indent=1) + "\n", encoding="utf-8")


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Or else a graph could name any file under the working folder as its weights.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


_reopen_session = lru_cache(1)(open_session)


class Bundle:
    """A loaded model. It can be sent to a worker process, which need not see its folder."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.folder, self._threads = folder, threads
        try:
            fields = json.loads((folder / CARD_FILE).read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise ValueError("its format is newer than this whatsig; upgrade whatsig")
            self.card = Card(**fields)
            self._graph = (folder / GRAPH_FILE).read_bytes()
            self._session = open_session(self._graph, threads)
            if self._session.get_outputs()[0].shape[-1] != len(self.card.labels):
                raise ValueError("its labels do not match its graph")
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            cause = str(error).partition("\n")[0]
            raise WhatsigError(f"{folder}: not a model bundle: {cause}") from error
        self._input = self._session.get_inputs()[0].name
        self.outputs = [output.name for output in self._session.get_outputs()]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._session = _reopen_session(self._graph, self._threads)

    def run(self, batch: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the logits (N, labels) and the embeddings (N, width) of a batch."""
        scores, embedding = self._session.run(["scores", "embedding"], {self._input: batch})
        return scores, embedding

    def run_all(self, batch: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        """Return every output, by name."""
        return dict(zip(self.outputs, self._session.run(None, {self._input: batch}), strict=True))


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    """Turn logits into probabilities along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    probabilities: NDArray[np.float64] = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities
