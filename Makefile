# Each target does its own set-up, in .venv and build. docs/development.md describes them.
PYTHON ?= python3
# The widest SIMD variant that this machine runs, by the tests of cpp/bindings/cpu.cpp.
MACROS := $(shell $${CXX:-c++} -march=native -dM -E -x c++ /dev/null 2>/dev/null)
with = $(if $(filter-out $(MACROS),$(2:%=__%__)),,$(1))
NATIVE := $(or $(call with,avx512,AVX512F AVX512DQ AVX512BW),$(call with,avx2,AVX2 FMA),baseline)
# baseline, avx2, avx512 or all. Only two targets compare the variants, and so need them all.
SIMD ?= $(if $(filter test-all test-slow,$(MAKECMDGOALS)),all,$(NATIVE))
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
unexport PYTHONDONTWRITEBYTECODE # only what is imported gets compiled, and only once
# Folders are listed too, so that deleting a file also rebuilds the wheel.
SOURCES := CMakeLists.txt $(shell find cpp python -name __pycache__ -prune -o -print)
# These two pin OpenBLAS's kernels, which would handicap the libraries that growelm is timed against.
MEASURE := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

.PHONY: demo test test-all test-slow test-aarch64 lint docs native clean
.PHONY: bench race large-data million long-tables others accuracy answers firmware papers
.NOTPARALLEL:

demo: build/installed
	$(BIN)/python examples/demo.py

test: build/installed .venv/group-test
	$(PYTEST) -m "not slow and not extended" $(ARGS)

test-all: build/installed .venv/group-test .venv/group-shap .venv/group-torch
	$(PYTEST) $(ARGS)

test-slow: build/installed .venv/group-test
	$(BIN)/pytest -q -m slow $(ARGS)

test-aarch64:
	.ci/aarch64 $(ARGS)

lint: .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $$(git ls-files '*.cpp' '*.hpp' '*.c')

# The reference is read from the source, so this compiles nothing.
docs: .venv/group-docs
	$(BIN)/mkdocs build --strict

bench: build/installed .venv/group-bench
	$(BIN)/pytest benchmarks $(ARGS)

others: build/installed .venv/group-bench
	$(MEASURE) benchmarks.other_libraries $(ARGS)

large-data: build/installed .venv/group-bench
	$(MEASURE) benchmarks.large_data $(ARGS)

million: build/installed .venv/group-bench
	$(MEASURE) benchmarks.million $(ARGS)

long-tables: build/installed .venv/group-bench
	$(MEASURE) benchmarks.long_tables $(ARGS)

race accuracy answers firmware papers: build/installed .venv/group-bench
	$(MEASURE) benchmarks.$@ $(if $(DATA),--data "$(DATA)") $(ARGS)

native:
	@echo $(NATIVE)

clean:
	rm -rf build dist

.venv/ready:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	touch $@

.venv/group-%: pyproject.toml .venv/ready
	$(PIP) --group $*
	touch $@

build/simd-%:
	mkdir -p build
	rm -f build/simd-*
	touch $@

# The build tools and CMake's folder persist, so an edit to Python alone compiles nothing.
# The wheel may run only on this machine, so it stays out of dist.
build/installed: $(SOURCES) .venv/group-build build/simd-$(SIMD)
	rm -rf build/wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m build --wheel --no-isolation --outdir build/wheel \
		-Cbuild-dir=build/cmake-$(SIMD) $(if $(filter-out all,$(SIMD)),-Ccmake.define.GROWELM_BUILDS=$(SIMD))
	$(PIP) --force-reinstall --no-deps build/wheel/*.whl
	$(PIP) build/wheel/*.whl
	touch $@
