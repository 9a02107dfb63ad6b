name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  scripts:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        script: [test, lint]
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: scripts/${{ matrix.script }}
      - if: matrix.script == 'test'
        run: scripts/test-install && scripts/test-python && scripts/test-llama

  speed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2  # the merge, whose first parent is the base
      - run: git config --global --add safe.directory "$PWD"
      - run: scripts/matrix --versus=HEAD^ --only=speed

  # The ISAs that a runner lacks get a warning on the run's page, unless the variable GEMM8_EMULATOR
  # names a launcher that works there. The weekly run is the full matrix, and fails unless every
  # ISA ran.
  matrix:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    env:
      GEMM8_EMULATOR: ${{ vars.GEMM8_EMULATOR }}
    steps:
      - uses: actions/checkout@v4
      - run: >-
          scripts/matrix --shard=${{ strategy.job-index }}/${{ strategy.job-total }}
          ${{ github.event_name == 'schedule' && '--full --every-isa' || '' }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: junit-${{ matrix.shard }}
          path: build/matrix.xml
