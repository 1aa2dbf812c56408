import functools
import os
import sys
import types

import numpy as np
import pytest
from common import Sgd, bench

import rmo
from rmo._fingerprint import identify


def fingerprint(source, **others):
    namespace = {"__name__": "mine", "np": np, "functools": functools, **others}
    exec(source, namespace)
    return identify(namespace["f"]).fingerprint


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return VALUE",
        "def g(): return VALUE\ndef f(): return [g() for _ in range(2)]",
        "k = VALUE\ndef f(): return k",
        "def f(k=VALUE): return k",
        "f = (lambda k: lambda: k)(VALUE)",
        "table = np.zeros(5000)\ntable[2500] = VALUE\ndef f(): return table",
        "class A:\n def g(self): return VALUE\nclass f(A): pass",
        "class A:\n @property\n def g(self): return VALUE\nf = A()",
        "class A:\n @staticmethod\n def g(): return VALUE\nf = A.g",
        "class A: pass\nf = A()\nf.k = {'a': [VALUE]}",
        "@functools.cache\ndef g(): return VALUE\ndef f(): return g()",
        "f = functools.partial(np.add, VALUE)",
        "f = np.vectorize(lambda x: VALUE)",
        "import dataclasses\n@dataclasses.dataclass\nclass f:\n k: int = VALUE",
        "import jax\nf = jax.jit(jax.grad(lambda x: VALUE * x))",
        "import autograd\nf = autograd.grad(lambda x: VALUE * x)",
        "import torch\nt = torch.tensor([VALUE])\ndef f(): return torch.sum(t)",
    ],
)
def test_an_edit_changes_the_fingerprint_and_a_comment_does_not(source):
    one, two = (fingerprint(source.replace("VALUE", value)) for value in "12")
    assert None not in (one, two) and one != two
    assert one == fingerprint("# A comment\n\n" + source.replace("VALUE", "1"))


@pytest.mark.parametrize(
    "use", ["helper.g()", "getattr(helper, 'G'.lower())()", "(lambda m: m.g())(helper)"]
)
def test_an_edit_in_another_module_is_seen(use):
    def with_helper(value):
        helper = types.ModuleType("helper")
        exec(f"def h(): return {value}\ndef g(): return h()", vars(helper))
        return fingerprint(f"def f(): return {use}", helper=helper)

    assert with_helper(1) == with_helper(1) != with_helper(2)


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return open('k').read()",
        "def f(): return np.load('k.npy')",
        "from numpy import loadtxt\ndef f(): return loadtxt('k')",
        "import os\ndef f(): return os.environ['K']",
        "from pathlib import Path\ndef f(): return Path('k').read_text()",
        "def f(): return eval('k')",
        "def f():\n import helper\n return helper.k",
        "import ctypes\nlibrary = ctypes.CDLL(None)\ndef f(): return library.rand()",
    ],
)
def test_code_that_reaches_outside_has_none(source):
    assert fingerprint(source) is None


def test_tuning_is_cached_until_a_helper_changes():
    def is_cached():
        return bench("pca", [Scaled], trials=4).rows.tuning_cached["Scaled"]

    def scale():
        return 1.0

    class Scaled(Sgd):
        def step(self, oracle, point, rate):
            return super().step(oracle, point, rate * scale())

    assert [is_cached(), is_cached()] == [False, True]
    scale.__code__ = (lambda: 0.01).__code__
    assert not is_cached()


def test_unknown_code_is_neither_cached_nor_resumed(monkeypatch):
    class FromOutside(Sgd):
        def step(self, oracle, point, rate):
            return super().step(oracle, point, rate * float(os.environ["SCALE"]))

    found = []
    for scale in ("1", "0.001"):
        monkeypatch.setenv("SCALE", scale)
        found.append(bench("pca", [FromOutside], trials=4, out=scale).rows.iloc[0])
    assert not found[1].tuning_cached and found[0].hyperparameters != found[1].hyperparameters
    with pytest.raises(rmo.InputError, match="other code"):
        bench("pca", [FromOutside], trials=4, out="1")


def test_a_task_is_cached_by_its_data_and_its_code(flattest, x):
    def is_cached(data, loss=flattest.loss):
        task = rmo.Task("t", rmo.Stiefel(6, 1), data, loss=loss, gradient=flattest.gradient)
        return bench(task, ["rsgd"], trials=4).rows.tuning_cached["rsgd"]

    assert [is_cached(x), is_cached(x.copy()), is_cached(2 * x)] == [False, True, False]
    assert not is_cached(x, lambda m, x: ((x @ m) ** 2).mean() + 1)


def test_code_in_a_script_or_a_notebook_counts():
    one, two = (fingerprint(f"def f(): return {k}", __name__="__main__") for k in "12")
    assert None not in (one, two) and one != two


def test_a_problem_of_pymanopt_is_cached_by_what_its_cost_reads():
    import pymanopt

    sphere, weights = pymanopt.manifolds.Sphere(3), np.arange(3.0)
    problem = pymanopt.Problem(sphere, pymanopt.function.autograd(sphere)(lambda v: weights @ v))

    def is_cached():
        return bench(rmo.from_pymanopt(problem), ["rsgd"], trials=4).rows.tuning_cached["rsgd"]

    assert [is_cached(), is_cached()] == [False, True]
    weights[0] = 5
    assert not is_cached()


def test_the_peers_have_fingerprints():
    import geoopt
    import pogo
    from pymanopt import optimizers

    adapted = [
        rmo.from_torch(geoopt.optim.RiemannianAdam),
        rmo.from_torch(geoopt.optim.RiemannianAdam, amsgrad=True),
        rmo.from_torch(pogo.POGO),
        rmo.from_pymanopt(optimizers.ConjugateGradient),
        rmo.from_pymanopt(optimizers.ConjugateGradient()),
    ]
    identities = [identify(each) for each in adapted]
    assert [each.obstacle for each in identities] == [""] * 5
    assert len({each.fingerprint for each in identities}) == 5
    assert "torch" in sys.modules and identities[3].is_memory_visible
