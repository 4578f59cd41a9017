# docs/pipeline.md and docs/iq.md explain the keys; src/whatsig/params/ has the defaults.
profile: quick # smoke, quick, full or paper
off_air: data/off-air
tracking:
  uri: sqlite:///mlflow.db
  experiment: whatsig
# docs/cluster.md explains these two.
gate: {min_accuracy: 0, min_gain: 0, family_margin: 0.03, off_air_margin: 0.03}
cluster:
  host: null # Kubeflow Pipelines
  images: {repository: localhost/whatsig}
  network_policy: false # true once your cluster enforces infra/network.yaml
  resources: {} # such as {pretrain: {cpus: 8, memory: 32Gi, gpus: 4}}

# Minutes, for tests.
smoke:
  modes:
    ingest:
      modes: [bpsk31, olivia-8-250, contestia-8-250, mfsk16, rtty, cw, noise]
      paper: {train_s: 40, validation_s: 8, test_s: 20}
      air: {typing_s: 8}
    augment: {test_windows: 6, validation_windows: 2, sweep_windows: 1, sweep_snr_db: [0, 12]}
    spectrogram:
      models:
        identifier:
          network: identifier
          windows: 1200
          weights: {noise: 2, unknown: 0.5} # the defaults suit the whole catalogue
          width: 64
          schedule: {epochs: 12, checks: 2, batch_size: 64, learning_rate: 0.002, warmup: 0.1}
    evaluate: {register_as: whatsig-smoke}
  iq:
    ingest:
      source: {kind: modulations, frames: 40, snrs_db: [0, 10, 18]}
    augment: {labels: 0.5}
    pretrain:
      methods: [flacl]
      seeds: [0]
      sizes:
        flacl: {width: 16, heads: 2, layers: 1, feedforward: 32, tokens: 16, dropout: 0.1}
      schedule: {epochs: 2, batch_size: 64, checks: 1}
    finetune:
      schedule: {epochs: 20, batch_size: 32, learning_rate: 0.003, checks: 2}
    evaluate: {register_as: whatsig-iq-smoke}

# Every mode and both tracks, small.
quick:
  modes:
    ingest:
      paper: {train_s: 60, validation_s: 12, test_s: 24}
      air: {prose_s: 40, variants: 4, variant_s: 20}
      more: {training_share: 0.25, recordings: 4, recording_s: 15}
    augment: {test_windows: 4, validation_windows: 2, sweep_windows: 1}
    spectrogram:
      models:
        identifier:
          network: identifier
          windows: 30000
          schedule: {epochs: 10, checks: 5, learning_rate: 0.002, weight_decay: 0.1, warmup: 0.1}
        resnet18:
          network: resnet18
          duration_s: 1
          n_fft: 128
          schedule: {epochs: 1, checks: 3, batch_size: 64, warmup: 0.1}
          windows: 20000
    evaluate: {register_as: whatsig}
  iq:
    ingest:
      source: {kind: modulations, frames: 500}
    augment: {labels: 0.1}
    pretrain:
      methods: [awn, flacl-scratch, flacl, flacl-no-eph, invariant]
      seeds: [0]
      sizes:
        flacl: {width: 64, heads: 2, layers: 2, feedforward: 128, tokens: 32, dropout: 0.1}
      schedule: {epochs: 100, minutes: 0.4, clock: wall, batch_size: 64, weight_decay: 0.01, warmup: 0.03, checks: 2}
      validation_frames: 512
    finetune:
      run_minutes: 0.8
      schedule: {epochs: 50, clock: wall, batch_size: 64, weight_decay: 0.01, warmup: 0.03, checks: 4}
      validation_frames: 2000
    evaluate: {register_as: whatsig-iq}

# Builds the bundled model.
full:
  modes:
    ingest:
      air: {prose_s: 120, validation_s: 40, contacts_s: 60, typing_s: 40, variants: 20}
      more: {training_share: 0.5, recordings: 48, recording_s: 45}
    augment: {test_windows: 16, validation_windows: 8}
    spectrogram:
      models:
        identifier:
          network: identifier
          windows: 400000
          schedule: {epochs: 12, checks: 4, learning_rate: 0.002, weight_decay: 0.2, warmup: 0.1}
    evaluate: {register_as: whatsig-full}
  iq:
    ingest:
      source: {kind: modulations, frames: 1000}
    augment: {labels: 0.1}
    pretrain:
      methods: [flacl-scratch, flacl, invariant]
      seeds: [0]
      sizes:
        flacl: {width: 64, heads: 2, layers: 2, feedforward: 128, tokens: 32, dropout: 0.1}
      schedule: {epochs: 100, minutes: 10, batch_size: 64, weight_decay: 0.01, warmup: 0.03, checks: 5}
      validation_frames: 2048
    finetune:
      run_minutes: 20
      schedule: {epochs: 100, batch_size: 64, weight_decay: 0.01, warmup: 0.03, checks: 20}
      validation_frames: 4000
    evaluate: {register_as: whatsig-iq}

# The papers' own settings. It wants a GPU.
paper:
  modes:
    ingest:
      modes: paper
      paper: {train_s: 180, validation_s: 60, test_s: 75}
    augment: {test_windows: 32, sweep_windows: 16, link_s: 75, level_dbfs: [-24, -6]}
    spectrogram:
      models:
        # Table III and Figure 2.
        efficientnet-4s-256: {network: efficientnet_b0, duration_s: 4, n_fft: 256}
        efficientnet-4s-128: {network: efficientnet_b0, duration_s: 4, n_fft: 128}
        efficientnet-4s-64: {network: efficientnet_b0, duration_s: 4, n_fft: 64}
        efficientnet-3s-256: {network: efficientnet_b0, duration_s: 3, n_fft: 256}
        efficientnet-3s-128: {network: efficientnet_b0, duration_s: 3, n_fft: 128}
        efficientnet-3s-64: {network: efficientnet_b0, duration_s: 3, n_fft: 64}
        efficientnet-2s-256: {network: efficientnet_b0, duration_s: 2, n_fft: 256}
        efficientnet-2s-128: &ablated {network: efficientnet_b0, duration_s: 2, n_fft: 128}
        efficientnet-2s-64: {network: efficientnet_b0, duration_s: 2, n_fft: 64}
        efficientnet-1s-256: {network: efficientnet_b0, duration_s: 1, n_fft: 256}
        efficientnet-1s-128: {network: efficientnet_b0, duration_s: 1, n_fft: 128}
        efficientnet-1s-64: {network: efficientnet_b0, duration_s: 1, n_fft: 64}
        resnet18-4s-256: {network: resnet18, duration_s: 4, n_fft: 256}
        resnet18-4s-128: {network: resnet18, duration_s: 4, n_fft: 128}
        resnet18-4s-64: {network: resnet18, duration_s: 4, n_fft: 64}
        resnet18-3s-256: {network: resnet18, duration_s: 3, n_fft: 256}
        resnet18-3s-128: {network: resnet18, duration_s: 3, n_fft: 128}
        resnet18-3s-64: {network: resnet18, duration_s: 3, n_fft: 64}
        resnet18-2s-256: {network: resnet18, duration_s: 2, n_fft: 256}
        resnet18-2s-128: {network: resnet18, duration_s: 2, n_fft: 128}
        resnet18-2s-64: {network: resnet18, duration_s: 2, n_fft: 64}
        resnet18-1s-256: {network: resnet18, duration_s: 1, n_fft: 256}
        resnet18-1s-128: {network: resnet18, duration_s: 1, n_fft: 128}
        resnet18-1s-64: {network: resnet18, duration_s: 1, n_fft: 64}
        # For the paper's start, set pretrained to the path of Vim-Ti's ImageNet checkpoint.
        vim-4s-256: &vim {network: vim_tiny, pretrained: false, duration_s: 4, n_fft: 256}
        vim-4s-128: {<<: *vim, duration_s: 4, n_fft: 128}
        vim-4s-64: {<<: *vim, duration_s: 4, n_fft: 64}
        vim-3s-256: {<<: *vim, duration_s: 3, n_fft: 256}
        vim-3s-128: {<<: *vim, duration_s: 3, n_fft: 128}
        vim-3s-64: {<<: *vim, duration_s: 3, n_fft: 64}
        vim-2s-256: {<<: *vim, duration_s: 2, n_fft: 256}
        vim-2s-128: {<<: *vim, duration_s: 2, n_fft: 128}
        vim-2s-64: {<<: *vim, duration_s: 2, n_fft: 64}
        vim-1s-256: {<<: *vim, duration_s: 1, n_fft: 256}
        vim-1s-128: {<<: *vim, duration_s: 1, n_fft: 128}
        vim-1s-64: {<<: *vim, duration_s: 1, n_fft: 64}
        # Table II.
        without-all: {<<: *ablated, without: [amplify, freq_shift, tones, noise]}
        without-amplify: {<<: *ablated, without: [amplify]}
        without-freq-shift: {<<: *ablated, without: [freq_shift]}
        without-one-tone: {<<: *ablated, without: [one_tone]}
        without-tones: {<<: *ablated, without: [tones]}
        without-noise: {<<: *ablated, without: [noise]}
    evaluate: {register_as: whatsig-paper}
  iq:
    ingest:
      # The published RadioML2016.10a, which you supply. docs/iq.md lists the other sources.
      source: {kind: file, path: data/iq/RML2016.10a_dict.pkl, origin: simulated}
    augment: {validation: 0.1, test: 0.1, pretrain_validation: 0.3, labels: 0.1}
    pretrain:
      methods: [tcssamr, semiamc, hcgdnn, petcgdnn, awn, mcldnn, icamcnet, cvcnn, sfssei, flacl-scratch, flacl, flacl-no-eph]
      seeds: [0, 1, 2]
      sizes:
        flacl: {width: 176, heads: 8, layers: 3, feedforward: 256, tokens: 128, dropout: 0.2}
        tcssamr: {width: 256, heads: 8, layers: 3, feedforward: 512, tokens: 128, dropout: 0.2}
      schedule: {optimizer: adamw, learning_rate: 0.001, decay: cosine, epochs: 100, batch_size: 256, weight_decay: 0.01, workers: 4}
    finetune:
      schedule: {optimizer: adamw, learning_rate: 0.001, decay: cosine, epochs: 50, batch_size: 64, weight_decay: 0.01, workers: 4}
    evaluate: {register_as: whatsig-iq}
