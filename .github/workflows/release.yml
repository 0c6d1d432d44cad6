# Pushing a tag such as v0.3.0 builds, tests, attests and publishes every release file.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version in Cargo.toml
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" < <(tr -d '\r' <Cargo.toml)
      - run: rustup update stable && pipx install maturin
      - run: packaging/build
        env:
          # It is the same for every platform.
          WITH_EXTENSION: ${{ matrix.os == 'ubuntu-24.04' }}
      - name: Find a mistake with the wheel
        run: |
          status=0
          report=$(pipx run --spec dist/*.whl tfguard check --format short examples/teams 2>&1) || status=$?
          echo "$report"
          [[ $status -eq 1 && $report == *prod.tfvars:6:15* ]]
      - id: archive
        name: Find the archive and its checksum
        run: |
          read -r checksum name < <(grep '\.tar\.gz$' dist/*.sha256)
          url=$(node -p 'require("url").pathToFileURL(process.argv[1]).href' "dist/${name#\*}")
          printf 'url=%s\nchecksum=%s\n' "$url" "$checksum" >>"$GITHUB_OUTPUT"
      - name: Check the examples with the archive
        uses: ./packaging/github-action
        with:
          paths: examples/quiet-mistakes
          release-url: ${{ steps.archive.outputs.url }}
          release-sha256: ${{ steps.archive.outputs.checksum }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Verify the checksums, and join them
        working-directory: dist
        run: cat ./*.sha256 >SHA256SUMS && rm ./*.sha256 && sha256sum --check SHA256SUMS
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/*
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  # This needs the secret PYPI_TOKEN, and the repository variable PUBLISH_WHEELS set to `true`.
  wheels:
    needs: publish
    if: vars.PUBLISH_WHEELS == 'true'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: pipx run twine upload --non-interactive ./*.whl
        env:
          TWINE_USERNAME: __token__
          TWINE_PASSWORD: ${{ secrets.PYPI_TOKEN }}

  # This needs the secret CARGO_REGISTRY_TOKEN, and the repository variable PUBLISH_CRATE set to `true`.
  crate:
    needs: publish
    if: vars.PUBLISH_CRATE == 'true'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Name this repository, where `cargo binstall` looks for the archives
        run: sed -i "/^\[package\]/a repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml src/core/Cargo.toml
      - run: cp LICENSE-* src/core/
      - run: rustup update stable && cargo publish --workspace --locked --allow-dirty
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
