PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test test-quick lint stubs release-protos docs bench

demo: .venv/.installed
	$(BIN)/recgauge demo

test: .venv/.installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quiet

test-quick: .venv/.installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile --quiet -m "not slow"

lint: .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint

stubs:
	PYTHON=$(PYTHON) scripts/generate-stubs

# Only at a release: scripts/check-breaking holds every later change to this image.
release-protos: .venv/.installed-lint
	$(BIN)/buf build --exclude-source-info --output proto/released.binpb

docs: .venv/.installed
	$(BIN)/python scripts/metric_reference.py
	$(BIN)/python scripts/findings_reference.py

bench: .venv/.installed-test .venvs/peers/.installed .venvs/obp/.installed
	$(BIN)/python -m benchmarks $(WORKLOADS)

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[server]'
	touch $@

.venv/.installed-test: .venv/.installed
	$(INSTALL) --editable '.[server,test]'
	touch $@

.venv/.installed-lint: .venv/.installed-test
	$(INSTALL) --editable '.[server,lint]'
	touch $@

.venvs/peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venvs/peers
	.venvs/peers/bin/pip install --quiet --requirement $<
	touch $@

# obp declares Python 3.10 as its last. Its estimators run on later ones, and the benchmark checks their values.
.venvs/obp/.installed: benchmarks/obp.txt
	$(PYTHON) -m venv .venvs/obp
	.venvs/obp/bin/pip install --quiet --no-compile --requirement $<
	.venvs/obp/bin/pip install --quiet --no-compile --no-deps --ignore-requires-python obp==0.5.7
	touch $@
