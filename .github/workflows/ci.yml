name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Run the checks on Debian, whose packages .ci/run installs
        # Privileged, because the sandbox's tests need user namespaces.
        run: docker run --rm --privileged --init --volume "$PWD:/source" --workdir /source python:3.11-bookworm .ci/run
