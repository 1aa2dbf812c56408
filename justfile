# Shortcuts. Nothing needs them: each is a few plain commands.

# Show the recipes
default:
    @just --list

# Build the release binary
build:
    cargo build --release

# The main job
bench: build
    target/release/rmo bench --task clustering --optimizers all

# Run the tests
test:
    cargo test

# Everything that CI checks
ci:
    .ci/run

# The criterion benchmarks
micro filter="":
    cargo bench --bench kernels --bench steps -- {{ filter }}

# Time rmo beside Geoopt and Pymanopt, or with `--jax` beside JAX: `headline`, `wide`, `tasks` or `dense`
peers *arguments: build python
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
        .venv/bin/python benchmarks/peers/compare.py {{ arguments }}

# Time RSGD written in Python beside Pymanopt's, also on any files of covariances, and a callback
python-steps *files: python
    .venv/bin/pip install --quiet .
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=benchmarks/peers \
        .venv/bin/python benchmarks/python/steps.py {{ files }}

# Time `rmo solve` beside pyRiemann on Karcher and Wasserstein means
means *flags: build python
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
        .venv/bin/python benchmarks/peers/means.py {{ flags }}

# Time each task with each of its sizes ten times as large
scale *arguments: build
    python3 benchmarks/scale.py {{ arguments }}

# Time rtr beside Pymanopt's trust regions
trust-regions *tasks: build python
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
        .venv/bin/python benchmarks/peers/trust_regions.py {{ tasks }}

# Time GMML, LMNN and ITML to one tolerance
metric-learning *data: build python
    .venv/bin/python benchmarks/metric_learning.py {{ data }}

# Run the committed baseline again, and fail on a regression
regress *flags: build
    rm -rf results/runs/regress
    target/release/rmo bench --baseline results/baseline --out results/runs/regress > /dev/null
    target/release/rmo compare results/baseline results/runs/regress {{ flags }}

# Record the committed baseline anew
baseline: build
    rm -rf results/runs/baseline
    target/release/rmo sweep benchmarks/regression.toml --out results/runs/baseline
    rm -rf results/baseline
    mkdir results/baseline
    cp -r results/runs/baseline/*.csv results/runs/baseline/manifest.json \
        results/runs/baseline/checkpoints results/baseline

# Run the standard suite, and keep its leaderboard
leaderboard: build
    rm -rf results/runs/standard
    target/release/rmo bench --suite standard --out results/runs/standard
    cp results/runs/standard/leaderboard.csv results/runs/standard/summary.csv results/standard
    target/release/rmo report results/runs/standard --format markdown --parts leaderboard,gaps,methods \
        > results/standard/README.md

# Count the regression gate's false alarms and misses
[positional-arguments]
gate *flags: build
    cargo build --release --example slowed
    python3 benchmarks/gate/measure.py "$@"

# Count how often a named winner stays best under other seeds and more trials
[positional-arguments]
verdict *flags: build
    python3 benchmarks/verdict/winners.py "$@"

# Measure the tuner against a search of 2,000 trials
tuner *arguments:
    cargo run --release --example tuner -- results/runs/tuner {{ arguments }}

# Measure `pretrained` on real data: `development`, `unseen`, `all` or `robustness`
pretrained set="all" *weights:
    cargo run --release --example pretrained -- results/runs/pretrained {{ set }} {{ weights }}

# Train the built-in weights of `pretrained` anew
weights: build python
    target/release/rmo train --family standard --out results/runs/standard.h5
    .venv/bin/python -c "import h5py; print(h5py.File('results/runs/standard.h5')['weights'][:].round(5).tolist())" \
        > src/optimizer/pretrained/weights.json

# Set RMO beside the baselines in three independent trainings
trainings: build
    python3 benchmarks/paper/trainings.py

# Measure the derivatives of the paper's Fig. 5
derivatives: build python
    .venv/bin/python benchmarks/paper/derivatives.py

# Rerun the paper's experiments, or the named ones, into results/paper
reproduce *names: build
    benchmarks/paper/run {{ names }}

# Write the test fixtures anew
fixtures: python
    .venv/bin/python tests/fixtures/data/make.py
    .venv/bin/pip install --quiet hdf5plugin pandas tables
    .venv/bin/python tests/fixtures/data/make_formats.py
    .venv/bin/python tests/fixtures/numerics/make.py
    .venv/bin/python tests/fixtures/numerics/structured.py
    .venv/bin/python tests/fixtures/numerics/estimation.py

[private]
python:
    test -d .venv || python3 -m venv .venv
    .venv/bin/pip install --quiet -r benchmarks/peers/requirements.txt
