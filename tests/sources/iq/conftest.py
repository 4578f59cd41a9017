import itertools

import pytest

from whatsig.datasets.store import open_dataset
from whatsig.params.iq_sources import Ingest
from whatsig.stages.iq import ingest


@pytest.fixture
def ingested(tmp_path_factory):
    """Run the ingest stage on a source, given as its parameters, and open the result."""
    folder, numbers = tmp_path_factory.mktemp("ingested"), itertools.count()

    def run(path=None, **source):
        out = folder / str(next(numbers))
        ingest.run(
            Ingest(source=({"kind": "file", "path": path} if path else {}) | source), out=out
        )
        return open_dataset(out)

    return run
