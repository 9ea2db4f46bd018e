name: Wheels and Blender extensions

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: make extension test-install
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/osteo-*

  others:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-2022, libraries: Library }
          - { os: macos-15, libraries: . }
          - { os: macos-15-intel, libraries: . }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # OpenBLAS on plain threads: Blender may have an OpenMP runtime of its own.
      - uses: mamba-org/setup-micromamba@v2
        id: cholmod
        with:
          environment-name: cholmod
          create-args: >-
            --channel conda-forge libcholmod libblas=*=*openblas
            ${{ runner.os == 'Windows' && 'libopenblas=*=*pthreads*' || '' }}
          init-shell: none
      - run: python -m pip install "cibuildwheel>=3"
      - run: python -m cibuildwheel --output-dir dist
        env:
          OSTEO_CHOLMOD_PREFIX: ${{ steps.cholmod.outputs.environment-path }}/${{ matrix.libraries }}
      - run: python tools/build_extension.py
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/osteo-*
