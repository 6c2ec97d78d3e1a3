name: ci
on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: mamba-org/setup-micromamba@v2
        with: { micromamba-binary-path: /home/runner/.local/bin/micromamba, init-shell: none }
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      - name: Add LLVM's own package repository, for LLVM 22
        run: |
          wget -qO- https://apt.llvm.org/llvm-snapshot.gpg.key | sudo tee /etc/apt/trusted.gpg.d/llvm.asc >/dev/null
          echo 'deb https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main' | sudo tee /etc/apt/sources.list.d/llvm.list
      - name: Allow the user namespaces that bubblewrap and Chromium need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  wheel:
    # A wheel runs only where the C library is at least as new as the one that it was built with.
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: .ci/wheel --release
      - uses: actions/upload-artifact@v4
        with: { name: wheel, path: target/wheels/*.whl }
