import numpy as np
import pytest

import rmo


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("RMO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def x():
    samples = np.random.default_rng(0).normal(size=(96, 6)) * [3, 2, 1.5, 1, 0.8, 0.4]
    return samples - samples.mean(0)


@pytest.fixture
def flattest(x):
    return rmo.Task(
        "flattest",
        rmo.Stiefel(6, 1),
        data=(x,),
        loss=lambda m, x: ((x @ m) ** 2).mean(),
        gradient=lambda m, x: 2 * x.T @ (x @ m) / len(x),
    )
