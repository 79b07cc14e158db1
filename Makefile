PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# The tests start many processes, and each would otherwise compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-kernels test-install test-kinect test-camera

demo: .venv/has-product
	$(BIN)/posewords demo

# The kernels are compiled first, or each worker would compile them. The browser tests need Chromium on the PATH.
test: export OPENBLAS_NUM_THREADS = 1
test: export OMP_NUM_THREADS = 1
test: .venv/has-test
	$(BIN)/python -c "from posewords.models import warm_up; warm_up()"
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

# Compiled kernels check no bounds. Numba's cache does not tell those that do from the rest, so they get their own.
test-kernels: .venv/has-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=.venv/bounds-checked $(BIN)/python -m pytest tests/models/test_kernels.py
	NUMBA_DISABLE_JIT=1 $(BIN)/python -m pytest tests/models/test_kernels.py

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

# Installs a wheel, then the last commit by its git URL, outside the checkout, and runs the demo with each.
test-install:
	$(PYTHON) tests/check_install.py

# Real pyk4a and libk4a under a stand-in camera and tracker. It needs x86-64 Linux, a C compiler and Python 3.11 or 3.12.
test-kinect: .venv-kinect/has-test
	.venv-kinect/bin/python -m pytest tests/kinect

# Real MediaPipe on the videos in POSEWORDS_DATA. It needs a C compiler, and the system libraries that .ci/run names.
test-camera: .venv-camera/has-test
	.venv-camera/bin/python -m pytest -n 2 tests/camera

.venv-camera/has-test: pyproject.toml
	$(PYTHON) -m venv .venv-camera
	.venv-camera/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[camera,test-camera]"
	@touch $@

.venv-kinect/has-test: pyproject.toml
	$(PYTHON) -m venv .venv-kinect
	.venv-kinect/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[test-kinect]"
	@touch $@

.venv/pyvenv.cfg:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 10) and 'posewords needs Python 3.10 or later: try make PYTHON=python3.10')"
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-test .venv/has-lint: .venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@ .venv/has-product
