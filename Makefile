PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-torch test-backends test-oldest lint docs benchmark limits target-tables target-scores

# The examples are faulty on purpose, hence --exit-zero.
demo: .venv/.product
	$(BIN)/onnxdoctor check examples --exit-zero

PYTEST := -m pytest -q --numprocesses=logical --maxprocesses=8 --dist=worksteal

test: .venv/.tools
	$(BIN)/python $(PYTEST) -m 'not slow'

test-slow: .venv/.tools
	$(BIN)/python $(PYTEST) -m slow

# The tests that need PyTorch, which the others skip. The guide's downloads MiniLM.
test-torch: | $(BIN)/python
	$(PYTHON) -m venv .venv/torch
	.venv/torch/bin/python -m pip install --quiet --editable '.[torch]' torch==2.13.0 onnxscript hypothesis jsonschema pytest
	OMP_NUM_THREADS=1 .venv/torch/bin/python -m pytest -q tests/api/test_torch_*.py tests/test_guide.py

# The tests of the other runtimes, which the others skip. They need Node, and fetch onnxruntime 1.17
# and onnxruntime-web into .venv. OpenVINO comes without its telemetry package.
test-backends: | $(BIN)/python
	$(PYTHON) -m venv .venv/backends
	.venv/backends/bin/python -m pip install --quiet --editable . hypothesis jsonschema pytest
	.venv/backends/bin/python -m pip install --quiet --no-deps openvino
	TEST_BACKENDS=1 .venv/backends/bin/python -m pytest -q tests/backends

# The lower bounds of pyproject.toml. They are installed last, since transformers and import-linter
# ask for a newer click and rich.
OLDEST := click==8.2.0 numpy==2.0.0 onnx==1.19.0 onnxruntime==1.22.0 rich==14.0.0

test-oldest: | $(BIN)/python
	$(PYTHON) -m venv .venv/oldest
	.venv/oldest/bin/python -m pip install --quiet --editable '.[dev]'
	.venv/oldest/bin/python -m pip install --quiet --no-warn-conflicts $(OLDEST)
	.venv/oldest/bin/python $(PYTEST)

benchmark: .venv/.product .venv/peers/.installed
	PEERS=.venv/peers $(BIN)/python benchmarks/static.py

limits: .venv/.product .venv/peers/.installed
	PEERS=.venv/peers $(BIN)/python benchmarks/limits.py $(ROWS)

.venv/peers/.installed: pyproject.toml
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet '.[peers]'
	touch $@

# Both install real runtimes under .venv/runtimes, and need node. The tables need gcc too.
# MODELS=FOLDER adds exported models to the cases.
target-tables: .venv/.product
	$(BIN)/python -m scripts.targets.tables $(if $(MODELS),--models $(MODELS))

target-scores: .venv/.product
	$(BIN)/python -m scripts.targets.score $(if $(MODELS),--models $(MODELS))

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.product
	$(BIN)/python scripts/generate_rule_pages.py
	$(BIN)/python scripts/generate_completions.py
	$(BIN)/python scripts/generate_man_pages.py
	$(BIN)/python scripts/generate_schema.py
	$(BIN)/python scripts/generate_doc_outputs.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.product
