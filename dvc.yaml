# Each stage depends on its section of the chosen profile, its inputs and, in a checkout, the code that
# it imports. tests/test_dvc_dependencies.py derives those lists.
stages:
  modes-ingest:
    cmd: >-
      whatsig stage modes.ingest --out out/${profile}/modes/ingest
    params:
      - ${profile}.modes.ingest
    deps:
      - src/whatsig/catalog
      - src/whatsig/datasets/audio.py
      - src/whatsig/datasets/store.py
      - src/whatsig/params/base.py
      - src/whatsig/params/corpus.py
      - src/whatsig/recordings/__init__.py
      - src/whatsig/sources/carrier.py
      - src/whatsig/sources/corpus.py
      - src/whatsig/sources/fldigi
      - src/whatsig/sources/js8.py
      - src/whatsig/sources/packet.py
      - src/whatsig/sources/pictures.py
      - src/whatsig/sources/session.py
      - src/whatsig/sources/sstv.py
      - src/whatsig/sources/text.py
      - src/whatsig/sources/voice.py
      - src/whatsig/sources/waveform.py
      - src/whatsig/sources/wsjtx.py
      - src/whatsig/stages/modes/ingest.py
    outs:
      - out/${profile}/modes/ingest

  modes-augment:
    cmd: >-
      whatsig stage modes.augment --out out/${profile}/modes/augment
      out/${profile}/modes/ingest
    params:
      - ${profile}.modes.augment
    deps:
      - out/${profile}/modes/ingest
      - src/whatsig/catalog
      - src/whatsig/channel/conditions.py
      - src/whatsig/channel/impairments.py
      - src/whatsig/channel/link.py
      - src/whatsig/channel/paper.py
      - src/whatsig/channel/receiver.py
      - src/whatsig/datasets/audio.py
      - src/whatsig/datasets/store.py
      - src/whatsig/evaluation/modes.py
      - src/whatsig/params/base.py
      - src/whatsig/params/channel.py
      - src/whatsig/params/corpus.py
      - src/whatsig/params/identifier.py
      - src/whatsig/params/modes.py
      - src/whatsig/recordings/__init__.py
      - src/whatsig/stages/modes/augment.py
    outs:
      - out/${profile}/modes/augment

  modes-spectrogram:
    cmd: >-
      whatsig stage modes.spectrogram --out out/${profile}/modes/spectrogram
      out/${profile}/modes/ingest out/${profile}/modes/augment
    params:
      - ${profile}.modes.spectrogram
    deps:
      - out/${profile}/modes/ingest
      - out/${profile}/modes/augment
      - src/whatsig/bundle.py
      - src/whatsig/catalog
      - src/whatsig/channel/conditions.py
      - src/whatsig/channel/impairments.py
      - src/whatsig/channel/link.py
      - src/whatsig/channel/paper.py
      - src/whatsig/channel/receiver.py
      - src/whatsig/datasets/audio.py
      - src/whatsig/datasets/store.py
      - src/whatsig/evaluation/modes.py
      - src/whatsig/identify/classify.py
      - src/whatsig/identify/isolate.py
      - src/whatsig/identify/measure.py
      - src/whatsig/identify/sweep.py
      - src/whatsig/identify/views.py
      - src/whatsig/models/depthwise.py
      - src/whatsig/models/features.py
      - src/whatsig/models/identifier.py
      - src/whatsig/models/scan.py
      - src/whatsig/models/spectrogram.py
      - src/whatsig/models/vim.py
      - src/whatsig/params/base.py
      - src/whatsig/params/channel.py
      - src/whatsig/params/corpus.py
      - src/whatsig/params/identifier.py
      - src/whatsig/params/modes.py
      - src/whatsig/recordings/__init__.py
      - src/whatsig/sources/strangers.py
      - src/whatsig/sources/waveform.py
      - src/whatsig/stages/modes/augment.py
      - src/whatsig/stages/modes/examples.py
      - src/whatsig/stages/modes/job.py
      - src/whatsig/stages/modes/scenes.py
      - src/whatsig/stages/modes/spectrogram.py
      - src/whatsig/stages/modes/train_identifier.py
      - src/whatsig/stages/modes/train_paper.py
      - src/whatsig/training/batches.py
      - src/whatsig/training/checkpoint.py
      - src/whatsig/training/export.py
      - src/whatsig/training/graphs.py
      - src/whatsig/training/joint.py
      - src/whatsig/training/loop.py
      - src/whatsig/training/objective.py
      - src/whatsig/workers.py
    outs:
      - out/${profile}/modes/spectrogram

  modes-evaluate:
    cmd: >-
      whatsig stage modes.evaluate --out out/${profile}/modes/evaluate
      out/${profile}/modes/augment out/${profile}/modes/spectrogram "${off_air}"
    params:
      - ${profile}.modes.evaluate
      - tracking
    deps:
      - out/${profile}/modes/augment
      - out/${profile}/modes/spectrogram
      - ${off_air}
      - src/whatsig/bundle.py
      - src/whatsig/catalog
      - src/whatsig/channel/conditions.py
      - src/whatsig/channel/impairments.py
      - src/whatsig/channel/link.py
      - src/whatsig/channel/paper.py
      - src/whatsig/channel/receiver.py
      - src/whatsig/datasets/audio.py
      - src/whatsig/datasets/store.py
      - src/whatsig/evaluation/metrics.py
      - src/whatsig/evaluation/modes.py
      - src/whatsig/evaluation/modes_report.py
      - src/whatsig/evaluation/off_air.py
      - src/whatsig/evaluation/paper_report.py
      - src/whatsig/evaluation/report.html
      - src/whatsig/evaluation/report.py
      - src/whatsig/identify/channels.py
      - src/whatsig/identify/classify.py
      - src/whatsig/identify/isolate.py
      - src/whatsig/identify/keying
      - src/whatsig/identify/measure.py
      - src/whatsig/identify/naming.py
      - src/whatsig/identify/products.py
      - src/whatsig/identify/rsid
      - src/whatsig/identify/sighting.py
      - src/whatsig/identify/signal.py
      - src/whatsig/identify/stream.py
      - src/whatsig/identify/sweep.py
      - src/whatsig/identify/taught.py
      - src/whatsig/identify/threads.py
      - src/whatsig/identify/timeline.py
      - src/whatsig/identify/track.py
      - src/whatsig/identify/verify
      - src/whatsig/identify/views.py
      - src/whatsig/params/base.py
      - src/whatsig/params/channel.py
      - src/whatsig/params/corpus.py
      - src/whatsig/params/identifier.py
      - src/whatsig/params/modes.py
      - src/whatsig/recordings/__init__.py
      - src/whatsig/recordings/audio.py
      - src/whatsig/recordings/capture.py
      - src/whatsig/recordings/decoded.py
      - src/whatsig/recordings/json_text.py
      - src/whatsig/recordings/names.py
      - src/whatsig/recordings/recording.py
      - src/whatsig/recordings/riff.py
      - src/whatsig/recordings/samples.py
      - src/whatsig/recordings/sigmf_fields.py
      - src/whatsig/recordings/sigmf_files.py
      - src/whatsig/recordings/stereo.py
      - src/whatsig/recordings/wav.py
      - src/whatsig/stages/modes/augment.py
      - src/whatsig/stages/modes/evaluate.py
      - src/whatsig/wideband/analog.py
      - src/whatsig/wideband/artefacts.py
      - src/whatsig/wideband/bursts.py
      - src/whatsig/wideband/channels.py
      - src/whatsig/wideband/files.py
      - src/whatsig/wideband/floor.py
      - src/whatsig/wideband/overload.py
      - src/whatsig/wideband/receivers.py
      - src/whatsig/wideband/reports.py
      - src/whatsig/wideband/runs.py
      - src/whatsig/wideband/scanner.py
      - src/whatsig/wideband/spectra.py
      - src/whatsig/wideband/survey.py
      - src/whatsig/wideband/tones.py
      - src/whatsig/workers.py
    outs:
      - out/${profile}/modes/evaluate

  iq-ingest:
    cmd: >-
      whatsig stage iq.ingest --out out/${profile}/iq/ingest
    params:
      - ${profile}.iq.ingest
    deps:
      - data/iq
      - src/whatsig/bundle.py
      - src/whatsig/channel/impairments.py
      - src/whatsig/channel/iq_frames.py
      - src/whatsig/datasets/store.py
      - src/whatsig/identify/activity.py
      - src/whatsig/identify/frames.py
      - src/whatsig/identify/framing.py
      - src/whatsig/identify/unknown.py
      - src/whatsig/params/base.py
      - src/whatsig/params/iq_sources.py
      - src/whatsig/recordings
      - src/whatsig/sources/collection.py
      - src/whatsig/sources/iq
      - src/whatsig/sources/label_tables.py
      - src/whatsig/sources/labels.py
      - src/whatsig/sources/waveform.py
      - src/whatsig/stages/iq/ingest.py
    outs:
      - out/${profile}/iq/ingest

  iq-augment:
    cmd: >-
      whatsig stage iq.augment --out out/${profile}/iq/augment
      out/${profile}/iq/ingest
    params:
      - ${profile}.iq.augment
    deps:
      - out/${profile}/iq/ingest
      - src/whatsig/bundle.py
      - src/whatsig/datasets/splits.py
      - src/whatsig/datasets/store.py
      - src/whatsig/identify/activity.py
      - src/whatsig/identify/frames.py
      - src/whatsig/identify/framing.py
      - src/whatsig/identify/unknown.py
      - src/whatsig/params/base.py
      - src/whatsig/params/iq.py
      - src/whatsig/params/iq_sources.py
      - src/whatsig/recordings
      - src/whatsig/sources/iq/source.py
      - src/whatsig/stages/iq/augment.py
    outs:
      - out/${profile}/iq/augment

  iq-pretrain:
    cmd: >-
      whatsig stage iq.pretrain --out out/${profile}/iq/pretrain
      out/${profile}/iq/augment
    params:
      - ${profile}.iq.pretrain
    deps:
      - out/${profile}/iq/augment
      - src/whatsig/channel/iq_views.py
      - src/whatsig/datasets/store.py
      - src/whatsig/models/iq/awn.py
      - src/whatsig/models/iq/cvcnn.py
      - src/whatsig/models/iq/flacl.py
      - src/whatsig/models/iq/hcgdnn.py
      - src/whatsig/models/iq/icamcnet.py
      - src/whatsig/models/iq/informer.py
      - src/whatsig/models/iq/mcldnn.py
      - src/whatsig/models/iq/parts.py
      - src/whatsig/models/iq/petcgdnn.py
      - src/whatsig/models/iq/recurrent.py
      - src/whatsig/models/iq/semiamc.py
      - src/whatsig/models/iq/statistics/phasors.py
      - src/whatsig/models/iq/statistics/symbols.py
      - src/whatsig/models/iq/tcssamr.py
      - src/whatsig/params/base.py
      - src/whatsig/params/iq.py
      - src/whatsig/params/iq_sources.py
      - src/whatsig/stages/iq/pretrain.py
      - src/whatsig/stages/iq/runs.py
      - src/whatsig/training/batches.py
      - src/whatsig/training/checkpoint.py
      - src/whatsig/training/joint.py
      - src/whatsig/training/loop.py
      - src/whatsig/training/methods
      - src/whatsig/training/objective.py
    outs:
      - out/${profile}/iq/pretrain

  iq-finetune:
    cmd: >-
      whatsig stage iq.finetune --out out/${profile}/iq/finetune
      out/${profile}/iq/augment out/${profile}/iq/pretrain
    params:
      - ${profile}.iq.finetune
    deps:
      - out/${profile}/iq/augment
      - out/${profile}/iq/pretrain
      - src/whatsig/bundle.py
      - src/whatsig/channel/iq_views.py
      - src/whatsig/datasets/store.py
      - src/whatsig/models/iq
      - src/whatsig/params/base.py
      - src/whatsig/params/iq.py
      - src/whatsig/params/iq_sources.py
      - src/whatsig/stages/iq/finetune.py
      - src/whatsig/stages/iq/runs.py
      - src/whatsig/training
    outs:
      - out/${profile}/iq/finetune

  iq-evaluate:
    cmd: >-
      whatsig stage iq.evaluate --out out/${profile}/iq/evaluate
      out/${profile}/iq/augment out/${profile}/iq/finetune
    params:
      - ${profile}.iq.evaluate
      - tracking
    deps:
      - out/${profile}/iq/augment
      - out/${profile}/iq/finetune
      - src/whatsig/bundle.py
      - src/whatsig/datasets/store.py
      - src/whatsig/evaluation/iq_classes.py
      - src/whatsig/evaluation/iq_cost.py
      - src/whatsig/evaluation/iq_reference.py
      - src/whatsig/evaluation/iq_report.py
      - src/whatsig/evaluation/iq_scores.py
      - src/whatsig/evaluation/label_next.py
      - src/whatsig/evaluation/metrics.py
      - src/whatsig/evaluation/report.html
      - src/whatsig/evaluation/report.py
      - src/whatsig/identify/activity.py
      - src/whatsig/identify/frames.py
      - src/whatsig/identify/framing.py
      - src/whatsig/identify/unknown.py
      - src/whatsig/params/base.py
      - src/whatsig/params/iq.py
      - src/whatsig/params/iq_sources.py
      - src/whatsig/recordings
      - src/whatsig/stages/delivery.py
      - src/whatsig/stages/iq/evaluate.py
      - src/whatsig/stages/iq/runs.py
      - src/whatsig/stages/iq/survey.py
    outs:
      - out/${profile}/iq/evaluate

metrics:
  - out/${profile}/modes/evaluate/metrics.json
  - out/${profile}/iq/evaluate/metrics.json

plots:
  - out/${profile}/modes/evaluate/snr.csv:
      template: plots/by-model.json
      title: Mode accuracy against SNR (simulated)
      x: snr_db
      y: mode_accuracy
  - out/${profile}/modes/evaluate/confusion.csv:
      template: plots/confusion.json
      title: Family confusions (simulated)
      x: predicted
      y: actual
