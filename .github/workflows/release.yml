name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        # The oldest Linux, so that the programs ask for an old C library.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build, try and pack
        run: |
          cargo install --locked --no-track --path . --root dist
          dist/bin/git-unit man
          PATH="$PWD/dist/bin:$PATH" examples/demo.sh
          install -d dist/share/doc/git-config-blame
          install -m 644 LICENSE README.md dist/share/doc/git-config-blame
          tar -czf "git-config-blame-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist bin share
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: "*.tar.gz"
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
