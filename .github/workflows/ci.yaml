name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: envs/constraints.txt
      - name: Lint
        run: make lint
      - name: Build the manual
        run: make docs
      - name: Dry-run every study
        run: make dry-run
      - name: Test, with the slow tier
        run: UNLEAK_SLOW_TESTS=1 make test
      - name: Test on Slurm
        run: |
          sudo sed -i "1i 127.0.0.1 $(hostname -s)" /etc/hosts
          make test-slurm
