PYTHON ?= python3
OLDEST_PYTHON ?= python3.10
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := -m pip install --quiet --disable-pip-version-check --editable

# The tests start many processes, and each would otherwise compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE
export OPENBLAS_NUM_THREADS = 1
export OMP_NUM_THREADS = 1

.PHONY: demo compiled test lint test-kernels test-install test-kinect test-camera test-console test-ros test-oldest

demo: .venv/has-product
	$(BIN)/posewords demo

# The kernels are compiled first, or each worker would compile them.
compiled: .venv/has-test
	$(BIN)/python -c "from posewords.models import warm_up; warm_up()"

test: compiled
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

# The console in real browsers. It needs chromium and firefox-esr on the PATH.
test-console: compiled
	$(BIN)/python -m pytest -n 2 --dist loadfile tests/console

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

# Real rclpy nodes on this machine alone, and the examples that need them. It needs Linux.
test-ros: .venv-ros/has-test
	.venv-ros/bin/python -m pytest tests/ros examples

# The demo and a quick part of the tests on the oldest Python, with every dependency at its floor.
QUICK_TESTS := app/test_file_commands app/test_monitoring_commands console/test_server device/test_containers \
	device/test_process device/test_recordings device/test_text_files models/test_migration models/test_text \
	stream/test_async_client stream/test_keys stream/test_metrics stream/test_service
test-oldest: .venv-oldest/has-test
	.venv-oldest/bin/posewords demo >/dev/null
	.venv-oldest/bin/python -m pytest $(QUICK_TESTS:%=tests/%.py)

.venv-oldest/has-test: pyproject.toml
	$(OLDEST_PYTHON) -m venv .venv-oldest
	$(OLDEST_PYTHON) tests/floors.py >.venv-oldest/floors.txt
	.venv-oldest/bin/python $(INSTALL) ".[test]" --no-compile --constraint .venv-oldest/floors.txt
	@touch $@

.venv-%/has-test: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python $(INSTALL) ".[test-$*]" --no-compile
	@touch $@

.venv/pyvenv.cfg:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 10) and 'posewords needs Python 3.10 or later: try make PYTHON=python3.10')"
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python $(INSTALL) .
	@touch $@

.venv/has-test .venv/has-lint: .venv/has-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python $(INSTALL) ".[$*]"
	@touch $@ .venv/has-product
