name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Allow the user namespaces that the lab needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # The machine lab needs root on Debian, and a /tmp that is no overlay itself.
      - name: .ci/run
        run: >-
          docker run --rm --init --privileged --env CI=true --volume /tmp
          --volume "$PWD:/checkout:ro" --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro"
          node:20-bookworm sh -c 'cp -R /checkout /srv/requorum && /srv/requorum/.ci/run'
