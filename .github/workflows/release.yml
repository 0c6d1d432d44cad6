name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup update stable && pipx install maturin
      - run: packaging/build
        env:
          # It is the same for every platform.
          WITH_EXTENSION: ${{ runner.os == 'Linux' }}
      - name: Check the examples with what was built
        run: |
          tar -xzf dist/*.tar.gz
          PATH=$(echo "$PWD"/tfguard-*/bin):$PATH
          tfguard check --format short examples/quiet-mistakes
          echo "$PWD"/tfguard-*/bin >>"$GITHUB_PATH"
      - uses: ./packaging/github-action
        if: runner.os != 'Windows'
        with:
          paths: examples/quiet-mistakes
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
