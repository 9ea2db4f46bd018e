# Every target sets up what it needs. docs/development.md describes them.

PYTHON ?= python3
BIN := .venv/bin
LINT := build/lint/bin
C_FILES := $(shell find ext -name '*.[ch]')
PYTHON_FILES := $(shell find python -name '*.py' -o -name '*.pyi' -o -name '*.osnn' -o -name '*.wgsl')
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL := $(SUDO) sh -c 'apt-get update -qq; apt-get install -y -qq --no-install-recommends "$$@"' -
BUILD_INPUTS := $(C_FILES) setup.py pyproject.toml tools/c_flags.py tools/find_cholmod.py

.PHONY: demo test test-install test-windows test-arm setup cholmod wheel extension screenshots bench \
	train lint format sanitize sanitize-threads clean
.DELETE_ON_ERROR:

demo: setup
	$(BIN)/osteo demo -o dist/demo

# BPY=1 also installs Blender as a module, and BPY=all its oldest and newest versions too.
# The zip is tested in those two, and in the program that BLENDER names.
# TORCH=1 installs PyTorch, for the tests of training.
BPY_HOSTS := $(if $(filter all,$(BPY)),build/bpy-oldest/bin/python build/bpy-newest/bin/python)
test: export OSTEO_BPY_PYTHONS = $(abspath $(BPY_HOSTS))
test: setup .venv/.group-test $(if $(BPY),.venv/.group-blender) $(BPY_HOSTS:bin/python=.ready) \
		$(if $(TORCH),.venv/.group-train) $(if $(BLENDER)$(BPY_HOSTS),extension)
	$(BIN)/python -m pytest $(PYTEST_ARGS)

# Installs Osteo as a user would, from the wheel and from git.
test-install: setup wheel .venv/.group-test
	$(BIN)/python -m pytest -m install

# Runs the wheel for Arm under qemu. SHORT=1 takes only a few of the core's tests.
test-arm: setup .venv/.group-test dist/.wheel-linux-arm64
	@command -v qemu-aarch64-static >/dev/null || $(APT_INSTALL) qemu-user-static
	SHORT=$(SHORT) $(BIN)/python -m pytest -m arm -s $(PYTEST_ARGS) tests/platforms

# Runs the Windows wheel and zip under Wine. SHORT=1 runs a small part.
test-windows: setup .venv/.group-test dist/.wheel-windows-x64
	@command -v wine >/dev/null || $(APT_INSTALL) wine wine64
	$(BIN)/python tools/build_extension.py windows-x64
	$(BIN)/python -m pytest -m windows tests/platforms/test_windows.py \
		-k "$(if $(SHORT),short,not short)" $(PYTEST_ARGS)

setup: .venv/.built

# PLATFORM is windows-x64, linux-x64, linux-arm64, macos-arm64, macos-x64, several of them, or all.
PLATFORM ?= native
wheel: $(PLATFORM:%=dist/.wheel-%)

extension: wheel
	$(BIN)/python tools/build_extension.py $(PLATFORM)

# The test of handles shows a character of the corpus, which is not ours to publish.
screenshots: extension setup .venv/.group-test
	OSTEO_SCREENSHOTS=$(CURDIR)/docs/images $(BIN)/python -m pytest tests/extension/test_window.py \
		-k "not handles"

bench: setup wheel .venv/.group-blender .venv/.group-test
	$(BIN)/python -m bench $(BENCH_ARGS)

# glibc would hand each step's arrays back to the system, which makes training a third slower.
train: export MALLOC_TRIM_THRESHOLD_ = 2000000000
train: export MALLOC_MMAP_THRESHOLD_ = 1000000000
train: export OPENBLAS_NUM_THREADS = 1
train: setup .venv/.group-train
	$(if $(CORPUS),,$(error Name the corpus: make train CORPUS=/path))
	$(BIN)/python -m training "$(CORPUS)" $(TRAIN_ARGS)

lint: build/lint/.ready | cholmod
	$(LINT)/ruff check .
	$(LINT)/ruff format --check .
	$(LINT)/mypy
	$(LINT)/clang-format --dry-run --Werror $(C_FILES) tests/support/*.c
	$(LINT)/python tools/lint_c.py

format: build/lint/.ready
	$(LINT)/clang-format -i $(C_FILES) tests/support/*.c
	$(LINT)/ruff format .
	$(LINT)/ruff check --fix .

SANITIZERS := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
FAILING_ALLOCATOR := -fPIC $(CURDIR)/tests/support/failing_allocator.c -Wl,--wrap=calloc,--wrap=free
LIBRARY_TESTS := $(addprefix tests/,core api model anatomy weights deform shapes motion ik face bezier \
	placement/test_measurements.py placement/test_other_bodies.py)
sanitize: setup .venv/.group-test .venv/.group-wheel
	rm -rf build/sanitized
	CFLAGS="$(SANITIZERS) -g -fno-omit-frame-pointer -fno-wrapv" \
		LDFLAGS="$(SANITIZERS) $(FAILING_ALLOCATOR)" \
		$(BIN)/python -m build --quiet --outdir build/sanitized
	$(BIN)/pip install --quiet --no-deps --target build/sanitized build/sanitized/*.whl
	PYTHONPATH=$(CURDIR)/build/sanitized PYTHONMALLOC=malloc \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" \
		$(BIN)/python -m pytest --capture=sys $(LIBRARY_TESTS) $(PYTEST_ARGS)

# OpenBLAS is not instrumented, so it gets no threads of its own.
sanitize-threads: setup .venv/.group-test .venv/.group-wheel
	rm -rf build/threaded
	CFLAGS="-fsanitize=thread -g" LDFLAGS=-fsanitize=thread \
		$(BIN)/python -m build --quiet --outdir build/threaded
	$(BIN)/pip install --quiet --no-deps --target build/threaded build/threaded/*.whl
	PYTHONPATH=$(CURDIR)/build/threaded:tests OPENBLAS_NUM_THREADS=1 OSTEO_THREADS=4 \
		TSAN_OPTIONS=halt_on_error=1 LD_PRELOAD="$$($(CC) -print-file-name=libtsan.so)" \
		$(BIN)/python -m support.busy_threads

clean:
	rm -rf .venv build dist python/*.egg-info python/osteo/*.so

cholmod:
	@$(PYTHON) tools/find_cholmod.py --install

.venv/.made:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Osteo needs Python 3.11 or later. Name one like this: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	@touch $@

.venv/.built: $(BUILD_INPUTS) | cholmod .venv/.made
	$(BIN)/pip install --quiet --editable ".[formats]"
	@# These may need a C++ compiler or have no wheel here, and all else works without them.
	-$(BIN)/pip install --quiet "meshoptimizer>=0.2.30a0"
	-$(BIN)/pip install --quiet --only-binary mujoco "mujoco>=3.2"
	@touch $@

# Building may raise NumPy past what Blender's module allows.
.venv/.group-blender: .venv/.built

.PRECIOUS: .venv/.group-%
.venv/.group-%: pyproject.toml | .venv/.made
	$(BIN)/pip install --quiet --group $*
	@touch $@

dist/.wheel-%: $(BUILD_INPUTS) $(PYTHON_FILES) $(wildcard tools/*.py) | .venv/.group-wheel
	$(BIN)/python tools/build_wheel.py $*
	@touch $@

# Each bpy needs exactly its own Python. conda-forge has them all.
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))) micromamba)
build/bpy-oldest/.ready: HOST := 3.11 "bpy==4.2.*" "numpy==1.24.*"
build/bpy-newest/.ready: HOST := 3.13 bpy
build/bpy-%/.ready:
	rm -rf $(@D)
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels \
		--channel conda-forge python=$(firstword $(HOST)) pip
	$(@D)/bin/python -m pip install --quiet $(wordlist 2,9,$(HOST))
	@touch $@

# Apart from .venv, where Blender may hold NumPy back to a version with other type stubs.
build/lint/.ready: pyproject.toml
	$(PYTHON) -m venv build/lint
	$(LINT)/python -m pip install --quiet "pip>=25.1"
	$(LINT)/pip install --quiet --group lint
	@touch $@
