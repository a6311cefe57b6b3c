name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Debian, for its packages; privileged, since the lab makes network namespaces. Its image layers need a volume,
    # because they cannot lie on the container's own overlay.
    container:
      image: node:24-bookworm
      options: --privileged --init --volume /lib/modules:/lib/modules:ro --volume /opt/podpath-tools-cache
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Load the kernel modules that a namespace cannot load for itself
        run: |
          apt-get update -qq && apt-get install -y -qq kmod
          modprobe -a br_netfilter vxlan ip_set ip_tables ip6_tables
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
