# Fails a pull request that makes an optimizer slower, larger or worse. Both sides are built and
# timed on one runner, so their times can be compared. To use it in a crate that registers its own
# optimizers, change BINARY and JOB.
name: regression

on: pull_request

permissions:
  contents: read

env:
  BINARY: rmo
  JOB: --task clustering --optimizers paper --repeats 5

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Build the base
        run: |
          cargo build --release --locked
          cp "target/release/$BINARY" "$RUNNER_TEMP/before"
      - uses: actions/checkout@v7
        with:
          clean: false
      - name: Build the change
        run: |
          cargo build --release --locked
          cp "target/release/$BINARY" "$RUNNER_TEMP/after"
      - name: Run both, and compare
        working-directory: ${{ runner.temp }}
        shell: bash
        run: |
          read -ra job <<< "$JOB"
          ./before bench "${job[@]}" --out baseline
          ./after bench --baseline baseline --out current
          ./after compare baseline current --format markdown | tee "$GITHUB_STEP_SUMMARY"
