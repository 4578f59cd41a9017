"""ingest: generated frames, or a data set on disk, to the stored format."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from whatsig.identify.frames import reading
from whatsig.params.iq_sources import Captures, File, Ingest, Modulations, Transmitters
from whatsig.sources.collection import Collection
from whatsig.sources.iq.captures import read_captures
from whatsig.sources.iq.layouts import read_file
from whatsig.sources.iq.modulations import generate
from whatsig.sources.iq.source import store
from whatsig.sources.iq.transmitters import simulate
from whatsig.stages.output import publish


def run(params: Ingest, *, out: Path, collection: Collection | None = None) -> None:
    """`collection` is what a source of the kind `file` holds, if the caller has listed it."""
    with publish(out, params) as folder:
        match params.source:
            case Modulations() as modulations:
                store(generate(modulations), folder)
            case Captures() as captures:
                store(read_captures(captures), folder)
            case Transmitters() as transmitters:
                store(simulate(transmitters), folder)
            case File() as file:
                with reading(file.path), ExitStack() as stack:
                    source = read_file(file, stack, collection)
                    metadata = source.metadata.model_copy(update={"origin": file.origin})
                    store(replace(source, metadata=metadata), folder)
