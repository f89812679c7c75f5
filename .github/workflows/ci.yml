name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    # Debian has Chromium as a package. The sandbox needs namespaces, hence --privileged.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --privileged
      volumes: [/var/lib/containers]  # Podman cannot lay its overlay on that of the container
    steps:
      - uses: actions/checkout@v4
      # The container shares the runner's kernel, whose AppArmor denies namespaces to all but root.
      - run: echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: bash .ci/run

  dependencies:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx run pip-audit .

  # All that needs no sandbox. The demo and the stored league show that the bytes are the same.
  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install --editable ".[dev]"
      - run: arena demo
      - run: arena verify leagues/example
      - run: pytest tests/stats tests/sim tests/ledger -k "not older"
