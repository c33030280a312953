export PATH := $(CURDIR)/.venv/bin:$(PATH)
export AWS_EC2_METADATA_DISABLED := true
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install test lint pytest demo bench constraints

test: lint pytest

install:
	@tools/install

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/python tools/validate_modules.py
	.venv/bin/antsibull-changelog lint
	.venv/bin/ansible-lint --offline --profile production

pytest: install
	.venv/bin/pytest --numprocesses 2 --dist loadgroup --durations 10

demo: install
	tests/sandbox/run --aws --kube -- python -m tests.demo

bench: install
	.venv/bin/python -m tests.benchmarks $(ONLY)

constraints:
	.venv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file constraints.txt
