import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

ROOT = Path(__file__).parent.parent

os.environ.update(
    DVC_NO_ANALYTICS="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    ORT_DISABLE_TELEMETRY="1",
    AWS_EC2_METADATA_DISABLED="true",
    PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
)
os.environ.pop("MLFLOW_TRACKING_URI", None)
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("../shared, which holds other people's recordings, is absent")
    return folder


@pytest.fixture(scope="session")
def whatsig():
    """Run the real command."""

    def run(*arguments, **options):
        command = ["whatsig", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=900, **options)

    return run


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A few modes from real fldigi, recorded once for all test workers. No model has seen them."""
    from whatsig.datasets.store import open_dataset
    from whatsig.params.corpus import Ingest
    from whatsig.stages.modes import ingest

    params = Ingest(
        seed=7,
        modes=["bpsk31", "olivia-8-250", "contestia-8-250", "thor22", "rtty", "cw", "noise"],
        paper={"train_s": 20, "validation_s": 8, "test_s": 24},
        air={"typing_s": 16, "variants": 1, "variant_s": 16},
    )
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "corpus"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            ingest.run(params, out=folder)
    return open_dataset(folder)


@pytest.fixture(scope="session")
def sent(corpus):
    """Return the clean audio of a mode's recordings of one style; by default its test prose."""
    from whatsig.datasets import audio
    from whatsig.datasets.store import Split

    def find(mode, style=audio.Style.PROSE, index=0):
        split = Split.TEST if style is audio.Style.PROSE else Split.TRAIN
        recordings = audio.recordings(corpus, split, [style])
        found = [each for each in recordings if corpus.metadata.classes[each.label] == mode]
        return audio.samples(corpus, found[index]).astype("float32") / 32767

    return find
