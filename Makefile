VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
SHMLIB_VENV ?= .venv
BIN := $(SHMLIB_VENV)/bin
READY := $(SHMLIB_VENV)/installed

.PHONY: install reproduce measured paper-scale test test-quick lint lab book links bench pin

install: $(READY)

# Compiling the bytecode now saves about nine seconds in every notebook.
$(READY): requirements.txt pyproject.toml
	@$(PYTHON) tools/check_platform.py
	@test ! -e $(BIN)/python || $(BIN)/python tools/check_platform.py
	$(PYTHON) -m venv $(SHMLIB_VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	@if command -v nvidia-smi >/dev/null && nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.txt 'tensorflow[and-cuda]'; fi
	@test -e .git || $(BIN)/dvc config --local core.no_scm true
	touch $@

reproduce: $(READY)
	$(BIN)/python -m shmlib reproduce

measured: $(READY)
	$(BIN)/python -m shmlib reproduce --measured

paper-scale: $(READY)
	$(BIN)/python -m shmlib reproduce --paper-scale

# The two processes fill the cores, so a library's idle threads would only spin in their way.
# Linux is asked to keep freed memory, so as not to fetch it again for every array.
test test-quick: export OMP_NUM_THREADS = 1
test test-quick: export OPENBLAS_NUM_THREADS = 1
test test-quick: export MALLOC_MMAP_THRESHOLD_ = 32000000
test test-quick: export MALLOC_TRIM_THRESHOLD_ = 256000000
test: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-quick: $(READY)
	$(BIN)/python -m pytest --numprocesses 2 -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lab: $(READY)
	$(BIN)/python tools/start_lab.py $(LAB_ARGS)

book: $(READY)
	$(BIN)/python tools/build_book.py

links: $(READY)
	$(BIN)/python tools/build_book.py linkcheck

bench: $(READY)
	$(BIN)/python -m benchmarks.algorithms
	$(BIN)/python -m benchmarks.jobs $(if $(AGAINST),--against $(AGAINST))

pin: $(READY)
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version $(VERSION) --all-extras --no-annotate \
		--custom-compile-command "make pin" pyproject.toml -o requirements.txt
