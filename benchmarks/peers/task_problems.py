"""The further tasks, each on its default data or on seeded data of its default size."""

import numpy as np
from problems import DATASETS, Problem, embedded, on
from scipy.spatial.transform import Rotation


def procrustes(rng: np.random.Generator) -> Problem:
    x = rng.standard_normal((2000, 20)) * np.geomspace(1, 0.1, 20)
    rotation = np.linalg.qr(rng.standard_normal((20, 20)))[0]
    targets = x @ rotation + 0.1 * rng.standard_normal(x.shape)
    return Problem("procrustes", "20×20", np.c_[x, targets])


def ica(rng: np.random.Generator) -> Problem:
    return Problem("ica", "10×10", rng.laplace(size=(5000, 10)) @ rng.standard_normal((10, 10)))


def max_cut(rng: np.random.Generator) -> Problem:
    pairs = np.transpose(np.triu_indices(300, 1))
    return Problem("max-cut", "300×25, 1,500 edges", rng.choice(pairs, 1500, replace=False))


def synchronization(rng: np.random.Generator) -> Problem:
    """A path of 300 poses, each also compared with up to two more among the next 30."""
    starts = np.repeat(np.arange(299), 3)
    reaches = np.c_[np.ones(299, int), rng.integers(2, 31, size=(299, 2))]
    edges = np.unique(np.c_[starts, starts + reaches.ravel()], axis=0)
    edges = edges[edges[:, 1] < 300]
    truth = Rotation.from_quat(rng.standard_normal((300, 4)))
    noise = Rotation.from_rotvec(0.1 * rng.standard_normal((len(edges), 3)))
    measured = truth[edges[:, 0]].inv() * truth[edges[:, 1]] * noise
    return Problem("synchronization", f"300 × 3×3, {len(edges)} edges", edges, measured.as_quat())


def phase_retrieval(rng: np.random.Generator) -> Problem:
    probes = rng.standard_normal((1000, 64, 2)) @ [1, 1j] / np.sqrt(2)
    signal = rng.standard_normal((64, 2)) @ [1, 1j]
    intensities = abs(probes.conj() @ signal / np.linalg.norm(signal)) ** 2
    return Problem("phase-retrieval", "64", np.c_[probes.real, probes.imag, intensities])


def low_rank(rng: np.random.Generator) -> Problem:
    """30% of the faces' pixels. The batch is rmo's default, an eighth of the faces."""
    x, _, scale = embedded("orl-faces")
    observed = np.where(rng.random(x.shape) < 0.3, x * scale, np.nan)
    return Problem("low-rank", "1024×280, rank 10", observed, batch=len(x) // 8)


def embedding(_rng: np.random.Generator) -> Problem:
    """rmo draws its own non-edges, so steps are compared where each node has only one."""
    names = np.loadtxt(DATASETS / "wordnet-mammals.tsv", dtype=str)
    edges = np.unique(names, return_inverse=True)[1].reshape(-1, 2)
    pairs = np.transpose(np.triu_indices(20, 1))
    check_on = Problem("embedding", "20 × 5", pairs[pairs.sum(1) != 19])
    return Problem("embedding", f"{edges.max() + 1} × 5", edges, check_on=check_on)


def tasks() -> list[Problem]:
    generated = [procrustes, ica, max_cut, synchronization, phase_retrieval, low_rank, embedding]
    return [
        on("eigenvector", "784×1", "mnist-10k"),
        on("cca", "2 × 392×5", "mnist-10k"),
        on("network", "784×64, 64×10", "mnist-10k"),
        on("diagonalization", "8×8", "emg-covariances"),
        on("tyler", "16×16", "letters"),
        on("mixture", "4 × 16×16", "letters"),
        *(make(np.random.default_rng(0)) for make in generated),
    ]
