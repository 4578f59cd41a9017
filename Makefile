# `make pipeline` and `make test` set up all that they need on Debian or Ubuntu.
PACKAGES := $(shell cat docker/requirements/ingest.apt) git python3-venv ca-certificates
# `make test-cluster` also needs these, and micromamba, mamba or conda for the servers.
CLUSTER_PACKAGES := podman runc mmdebstrap uidmap
SERVERS := seaweedfs=4.18 postgresql=18 etcd kubernetes-server=1.34 kubernetes-client=1.34 docker-compose
CONDA ?= micromamba
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
UV := .tools/bin/uv

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
export MLFLOW_DISABLE_TELEMETRY := true
export ORT_DISABLE_TELEMETRY := 1
export HF_HUB_DISABLE_TELEMETRY := 1
# Without cached bytecode every stage spends seconds compiling PyTorch.
unexport PYTHONDONTWRITEBYTECODE
# Keep glibc from handing large arrays back to the kernel on every training step.
export MALLOC_TRIM_THRESHOLD_ := 2000000000
export MALLOC_MMAP_THRESHOLD_ := 1000000000

.PHONY: pipeline test test-cluster lint setup packages cluster-packages bundle benchmarks constraints

pipeline: setup
	@whatsig check >/dev/null
	dvc repro
	@results=out/$$(whatsig check)/modes/evaluate; \
	model=$$(grep -om1 'models:[^"]*' $$results/registered.json); \
	echo "Reports: $$results/report.html and $${results%/modes/*}/iq/evaluate/report.html"; \
	set -x; whatsig identify --model $$model $$results/example.wav

# The tests need a browser, the sound card's PortAudio, and sox to write files independently.
test: PACKAGES += chromium libportaudio2 sox
test: lint
	pytest -n auto --dist loadfile

# Starts its own podman, registry, PostgreSQL, S3, MLflow and Kubernetes API, on loopback.
test-cluster: setup cluster-packages .tools/servers/installed
	PATH="$$PATH:$(CURDIR)/.tools/servers/bin" pytest -v --durations=10 tests/deployed \
	    tests/training/test_joint.py

lint: setup
	ruff check
	ruff format --check
	mypy
	lint-imports

setup: packages .venv/installed

cluster-packages: PACKAGES := $(CLUSTER_PACKAGES)
packages cluster-packages:
	@missing=$$(for name in $(PACKAGES); do \
	    dpkg-query -Wf '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
	if [ -n "$$missing" ]; then set -x; $(SUDO) apt-get update && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; fi

$(UV): | packages
	python3 -m venv .tools
	.tools/bin/pip install --quiet -c constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '>=3.11,<3.14' .venv
	$(UV) pip install --quiet --python .venv -c constraints.txt -e '.[train,dev]'
	touch $@

# Debian's registry is only unpacked: installing it would start it on every interface.
.tools/servers/installed: | $(UV)
	@command -v $(CONDA) >/dev/null || { echo "Install micromamba, or set CONDA=conda" >&2; exit 1; }
	rm -rf .tools/servers
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.tools/servers --override-channels \
	    --channel conda-forge $(SERVERS)
	$(SUDO) apt-get update
	cd .tools/servers && apt-get download docker-registry && dpkg --extract docker-registry_*.deb deb \
	    && mv deb/usr/bin/docker-registry bin/
	touch $@

# Makes the full profile's identifier the bundled model. Do so only if it measures better.
bundle:
	cp out/full/modes/spectrogram/identifier/* src/whatsig/identify/model/
	.venv/bin/python -m whatsig.sources.specimens out/full/modes/ingest

benchmarks: setup
	python benchmarks/speed.py
	python benchmarks/scan.py

constraints: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
	    pyproject.toml -o constraints.txt
