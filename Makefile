# `make demo` and `make test` first build a virtual environment in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

ifdef ROS_DISTRO
# A sourced ROS brings rclpy, and its compiled packages need the NumPy that they were built with.
VENV_FLAGS := --system-site-packages
INSTALL := -e ".[study,hub,dask,examples,test,lint]" \
	"numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')"
else
INSTALL := -e ".[ros,study,hub,dask,examples,test,lint]" -c constraints.txt
endif

.PHONY: demo test lint

demo: $(VENV)/installed
	$(BIN)/vif-saa demo

test: $(VENV)/installed
	$(BIN)/vif-saa compile
	$(BIN)/python -m pytest

lint: $(VENV)/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(VENV)/installed: setup.py constraints.txt
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)
	$(BIN)/pip install --quiet $(INSTALL)
	touch $@
