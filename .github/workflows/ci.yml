name: CI

on:
  push:
    branches: [main]
  pull_request:
  # tests/system/test_install.py installs without the lock files, so a library's release can break it.
  schedule:
    - cron: "17 5 * * 1"

permissions: {}

jobs:
  ci:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 75
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Install micromamba
        env:
          RELEASE: https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0
          SHA256: 366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
        run: |
          cd "$RUNNER_TEMP"
          curl --silent --show-error --fail --location --retry 3 --output micromamba "$RELEASE/micromamba-linux-64"
          echo "$SHA256  micromamba" | sha256sum --check
          sudo install micromamba /usr/local/bin
      - name: Install Python and Node
        run: |
          sudo micromamba create --quiet --yes --prefix /opt/toolchain --override-channels --channel conda-forge \
            "python=$(cat .python-version)" nodejs=26
          # Not python3: the tests of the actions need the runner's older one.
          sudo ln -sf /opt/toolchain/bin/{python3.15,node,npm,npx} /usr/local/bin
      # The tests start Docker engines of their own, which would all share this containerd's images.
      - name: Stop the runner's Docker
        run: |
          sudo systemctl stop docker.socket docker.service containerd.service
          sudo rm -f /run/containerd/containerd.sock
      # As root, which may stop those engines, and whose Chromium needs no user namespace from
      # AppArmor. In a copy, because git distrusts a checkout that another user owns. Ubuntu keeps
      # /tmp in memory, which is no place for images.
      - name: Lint and test
        run: |
          sudo cp -R . /var/tmp/checkout
          sudo env TMPDIR=/var/tmp LANG=C.UTF-8 /var/tmp/checkout/.ci/run
