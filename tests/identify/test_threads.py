import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from whatsig.identify.classify import Classifier
from whatsig.identify.stream import identify_audio


def threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


def test_a_stream_decides_on_one_thread_and_gives_the_others_back(monkeypatch):
    class Watched(Classifier):
        def decisions(self, *arguments, **options):
            seen.append(threads())
            return super().decisions(*arguments, **options)

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    seen, noise = [], np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)
    with threadpool_limits(2, "blas"):
        identify_audio([noise], Watched())
        assert (seen, threads()) == ([{1}], {2})
