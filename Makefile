PYTHON ?= python3
BIN := .venv/bin
PHOTOS_OPTION := $(if $(PHOTOS),--photos "$(PHOTOS)")

.PHONY: install test demo picture benchmark gpu

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# A process each: with a huge HF_HUB_ETAG_TIMEOUT, the hub's client overflows when it reconnects.
.venv/weights-fetched: .venv/installed-dev
	for name in resnet18 resnet34 wide_resnet50_2 efficientnet_b0; do \
	  $(BIN)/python -c "from synth_eval.backbones import weights_file; weights_file('$$name', None)" || exit; \
	done
	touch $@

test: .venv/weights-fetched
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy synth evaluate
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

# The parts are rendered, not photographed, and the schedule is cut short.
demo: .venv/installed
	test -f demo/parts/recipe.yaml || $(BIN)/synth render demo/parts
	$(BIN)/synth generate demo/parts/recipe.yaml --out demo/dataset --overwrite
	$(BIN)/evaluate run --synth-dir demo/dataset --out demo/run --steps 150 --overwrite

picture: demo
	$(BIN)/python docs/make_picture.py

.venv-anomalib/installed:
	$(PYTHON) -m venv .venv-anomalib
	.venv-anomalib/bin/pip install --quiet anomalib==2.9.0
	touch $@

benchmark: .venv/installed-dev .venv-anomalib/installed
	$(BIN)/python -m benchmarks --anomalib .venv-anomalib/bin/python $(PHOTOS_OPTION) $(SECTIONS)

gpu: .venv/installed-dev
	$(BIN)/pytest tests/test_devices.py
	$(BIN)/python -m benchmarks $(PHOTOS_OPTION) training
