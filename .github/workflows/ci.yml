name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install
        run: python -m pip install --editable ".[dev]"
      - name: Lint
        if: runner.os == 'Linux'
        run: ruff check && ruff format --check && mypy && lint-imports
      - name: Start from an empty cache
        run: python -m pytest tests/cold
      - name: Build the platform wheel
        run: python tools/platform_wheel.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
      - name: Test
        run: python -m pytest --numprocesses 2 --dist worksteal --ignore tests/cold
