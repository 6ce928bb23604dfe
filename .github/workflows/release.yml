# A version's tag builds the packages, tries them on their own platforms, and drafts a release. No registry gets them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  platform:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu there is, since a binary needs the glibc that it was built with.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo xtask dist --check
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          if-no-files-found: error
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl
            target/dist/binaries

  release:
    needs: platform
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/download-artifact@v5
        with:
          path: target/dist
          merge-multiple: true
      - name: Make one jar for all four platforms
        working-directory: tests/junit
        run: >
          mvn --batch-mode deploy -pl spring -am -Dmaven.test.skip -Dmaven.install.skip
          "-DaltDeploymentRepository=dist::file://$GITHUB_WORKSPACE/target/dist/maven"
      - name: Gather the files
        working-directory: target/dist
        run: |
          tar -czf klamm-maven.tar.gz maven
          rm -r binaries maven
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/dist/*
