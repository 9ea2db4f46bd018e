name: Wheels and Blender extensions

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make extension PLATFORM=all
      - uses: actions/upload-artifact@v4
        with:
          name: osteo
          path: dist/osteo-*

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: osteo
          path: dist
      - run: python -m pip install --upgrade "pip>=25.1"
      # The first command can take only our own wheel, and the second adds what that needs.
      - run: python -m pip install --no-index --no-deps --find-links dist osteo
      - run: python -m pip install "osteo[formats]" --group test
      - run: python -m pytest tests/core tests/api tests/model tests/weights tests/deform tests/ik tests/io tests/cli
