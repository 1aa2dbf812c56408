//! Reverse-mode differentiation over matrix operations.
//!
//! Each operation computes its value and, if the tape is on, records a closure for its adjoint.
//! With the tape off it copies nothing and allocates nothing, so one step serves runs and training.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;

use crate::linalg::{self, Blocks, Real, Shape, add_product, dot, product, vectorized};

/// Names a variable on a tape. Constants have none.
pub type Id = Option<usize>;

/// A value that a tape may follow.
#[derive(Debug, Clone)]
pub struct Var<T: Real = f64> {
    /// The value.
    pub value: Blocks<T>,
    /// Its name.
    pub id: Id,
}

impl<T: Real> Var<T> {
    /// A value that nothing is differentiated by.
    pub fn constant(value: Blocks<T>) -> Self {
        Self { value, id: None }
    }

    /// The same variable in another shape.
    pub fn reshaped(self, shape: Shape) -> Self {
        Self { value: self.value.reshaped(shape), id: self.id }
    }
}

impl<T: Real> Deref for Var<T> {
    type Target = Blocks<T>;

    fn deref(&self) -> &Blocks<T> {
        &self.value
    }
}

/// The derivatives of one objective by the variables of a tape.
#[derive(Default)]
pub struct Cotangents(HashMap<usize, Box<dyn Any>>);

impl Cotangents {
    /// Adds to a variable's cotangent. `term` is computed only if it is not a constant.
    pub fn add<T: Real>(&mut self, id: Id, term: impl FnOnce() -> Blocks<T>) {
        let Some(index) = id else { return };
        let term = term();
        let sum = match self.take(id, term.shape()) {
            Some(sum) => sum + &term,
            None => term,
        };
        self.0.insert(index, Box::new(sum));
    }

    /// Removes a variable's cotangent, if it has one.
    pub fn take<T: Real>(&mut self, id: Id, shape: Shape) -> Option<Blocks<T>> {
        let cotangent: Box<Blocks<T>> = self.0.remove(&id?)?.downcast().ok()?;
        Some(cotangent.reshaped(shape))
    }

    /// Gives one variable's cotangent to another.
    pub fn rename(&mut self, from: Id, to: Id) {
        if let (Some(cotangent), Some(to)) = (from.and_then(|from| self.0.remove(&from)), to) {
            self.0.insert(to, cotangent);
        }
    }
}

type Adjoint<'a> = Box<dyn Fn(&mut Cotangents) + 'a>;

/// The record of a computation.
pub struct Tape<'a> {
    adjoints: Option<RefCell<Vec<Adjoint<'a>>>>,
    next: Cell<usize>,
}

impl<'a> Tape<'a> {
    /// Names below this are for a model's tensors.
    const FIRST_ID: usize = 64;

    /// A tape that records nothing.
    pub fn off() -> Self {
        Self { adjoints: None, next: Cell::new(Self::FIRST_ID) }
    }

    /// A tape that records.
    pub fn on() -> Self {
        Self { adjoints: Some(RefCell::default()), ..Self::off() }
    }

    /// Carries cotangents from results back to inputs. It can be run many times.
    pub fn backward(&self, cotangents: &mut Cotangents) {
        if let Some(adjoints) = &self.adjoints {
            adjoints.borrow().iter().rev().for_each(|adjoint| adjoint(cotangents));
        }
    }

    /// A new variable.
    pub fn variable<T: Real>(&self, value: Blocks<T>) -> Var<T> {
        Var { value, id: self.adjoints.as_ref().map(|_| self.next.replace(self.next.get() + 1)) }
    }

    /// What `make` gives, if the tape is on. It copies the values that an adjoint needs.
    pub(super) fn keep<K>(&self, make: impl FnOnce() -> K) -> Option<K> {
        self.adjoints.as_ref().map(|_| make())
    }

    /// Records an adjoint, which was made by [`Self::keep`].
    pub(super) fn record(&self, adjoint: Option<impl Fn(&mut Cotangents) + 'a>) {
        if let (Some(adjoints), Some(adjoint)) = (&self.adjoints, adjoint) {
            adjoints.borrow_mut().push(Box::new(adjoint));
        }
    }

    /// The result of an operation. Its adjoint gets what was kept and the result's cotangent.
    pub(super) fn result<T: Real, K: 'a>(
        &self,
        value: Blocks<T>,
        kept: Option<K>,
        adjoint: impl Fn(&K, Blocks<T>, &mut Cotangents) + 'a,
    ) -> Var<T> {
        let result = self.variable(value);
        let (id, shape) = (result.id, result.shape());
        self.record(kept.map(|kept| {
            move |all: &mut Cotangents| {
                if let Some(cotangent) = all.take(id, shape) {
                    adjoint(&kept, cotangent, all);
                }
            }
        }));
        result
    }

    /// `f` of each entry, where `f` gives the value and the derivative.
    pub fn map(&self, x: &Var, f: impl Fn(f64) -> (f64, f64)) -> Var {
        let kept = self.keep(|| (x.id, x.value.map(|x| f(x).1)));
        self.result(x.value.map(|x| f(x).0), kept, |(id, slopes), back, all| {
            all.add(*id, || back.zip(slopes, |back, slope| back * slope));
        })
    }

    /// A linear combination of some entries of `x`, as a 1×1 block.
    pub fn pick<const N: usize>(&self, x: &Var, terms: [(usize, f64); N]) -> Var {
        let sum = terms.iter().map(|&(index, weight)| weight * x[index]).sum();
        self.result(
            Blocks::filled(Shape::matrix(1, 1), sum),
            self.keep(|| (x.id, x.shape())),
            move |(id, shape), back, all| {
                let mut spread = Blocks::<f64>::zeros(*shape);
                terms.iter().for_each(|&(index, weight)| spread[index] += weight * back[0]);
                all.add(*id, || spread);
            },
        )
    }

    /// The same values in another precision.
    pub fn cast<T: Real, U: Real>(&self, x: &Var<T>) -> Var<U> {
        self.cast_scaled(x, 1.0)
    }

    /// The same, times a constant that need not fit the narrower of the two.
    pub fn cast_scaled<T: Real, U: Real>(&self, x: &Var<T>, factor: f64) -> Var<U> {
        let value = x.value.map(move |x| U::of(x.into() * factor));
        self.result(value, self.keep(|| x.id), move |id, back, all| {
            all.add(*id, || back.map(move |back| T::of(back.into() * factor)))
        })
    }

    /// a + b.
    pub fn add<T: Real>(&self, a: Var<T>, b: &Var<T>) -> Var<T> {
        self.result(a.value + b, self.keep(|| [a.id, b.id]), |ids, back, all| {
            ids.iter().for_each(|id| all.add(*id, || back.clone()));
        })
    }

    /// The entrywise product.
    pub fn mul<T: Real>(&self, mut a: Var<T>, b: &Var<T>) -> Var<T> {
        let kept = self.keep(|| (a.clone(), b.clone()));
        a.value.update(b, |a, b| a * b);
        self.result(a.value, kept, |(a, b), back, all| {
            all.add(a.id, || back.zip(b, |back, b| back * b));
            all.add(b.id, || back.zip(a, |back, a| back * a));
        })
    }

    /// Each block of `x` times its entry of `factors`, or all times its only entry.
    pub fn scale<T: Real>(&self, x: Var<T>, factors: &Var) -> Var<T> {
        fn scaled<T: Real>(x: Blocks<T>, factors: &[f64]) -> Blocks<T> {
            if let [factor] = factors { x * *factor } else { x.scale_blocks(|k| T::of(factors[k])) }
        }
        let kept = self.keep(|| (x.clone(), factors.clone()));
        self.result(scaled(x.value, factors), kept, |(x, factors), back, all| {
            let whole = || Blocks::<f64>::filled(factors.shape(), back.dot(x));
            all.add(factors.id, || {
                if factors.len() == 1 { whole() } else { back.block_dots(x).cast() }
            });
            all.add(x.id, || scaled(back, factors));
        })
    }

    /// a + share·(b − a), for a 1×1 `share`.
    pub fn blend<T: Real>(&self, mut a: Var<T>, b: &Var<T>, share: &Var) -> Var<T> {
        let kept = self.keep(|| (a.id, b.id, share.clone(), b.value.clone() - &a));
        let weight = T::of(share[0]);
        a.value.update(b, move |a, b| weight.fma(b - a, a));
        self.result(a.value, kept, |(a, b, share, apart), back, all| {
            all.add(share.id, || Blocks::<f64>::filled(share.shape(), back.dot(apart)));
            all.add(*b, || back.clone() * share[0]);
            all.add(*a, || back * (1.0 - share[0]));
        })
    }

    /// The inner product of each block of `a` with its partner in `b`, or with the only block of `b`.
    pub fn dots<T: Real>(&self, a: &Var<T>, b: &Var<T>) -> Var {
        let (mut dots, last) =
            (Blocks::scratch(Shape::new(a.shape().count, 1, 1)), b.shape().count - 1);
        vectorized! {
            for (k, out) in dots.iter_mut().enumerate() {
                *out = dot(a.block(k), b.block(k.min(last))).into();
            }
        }
        self.result(dots, self.keep(|| (a.clone(), b.clone())), move |(a, b), back, all| {
            let (mut of_a, mut of_b) =
                (Blocks::<T>::zeros(a.shape()), Blocks::<T>::zeros(b.shape()));
            for (k, &back) in back.iter().enumerate() {
                let add = |sums: &mut [T], terms: &[T]| {
                    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum += T::of(back) * term)
                };
                add(of_a.block_mut(k), b.block(k.min(last)));
                add(of_b.block_mut(k.min(last)), a.block(k));
            }
            all.add(a.id, || of_a);
            all.add(b.id, || of_b);
        })
    }

    /// The root mean square of all entries, which is never quite zero.
    pub fn rms<T: Real>(&self, x: &Var<T>) -> Var {
        const TINY: f64 = 1e-280;
        let count = x.len() as f64;
        let rms = (x.dot(x) / count + TINY).sqrt();
        self.result(
            Blocks::filled(Shape::matrix(1, 1), rms),
            self.keep(|| x.clone()),
            move |x, back, all| {
                all.add(x.id, || x.value.clone() * (back[0] / (count * rms)));
            },
        )
    }

    /// `sum` + A·B, where each factor is transposed if its flag is set.
    pub fn product<T: Real>(
        &self,
        sum: Option<Var<T>>,
        a: Factor<'a, '_, T>,
        b: Factor<'a, '_, T>,
    ) -> Var<T> {
        let kept = self.keep(|| (sum.as_ref().and_then(|sum| sum.id), a.kept(), b.kept()));
        let value = match sum {
            Some(mut sum) => {
                add_product(&mut sum.value, 1.0, a.operand(false), b.operand(false));
                sum.value
            }
            None => product(a.operand(false), b.operand(false)),
        };
        self.result(value, kept, |(sum, a, b), back, all| {
            let summed = |factor: &Factor<T>, left, right| {
                let mut total = Blocks::zeros(factor.var.shape());
                add_product(&mut total, 1.0, left, right);
                total
            };
            all.add(a.var.id, || match a.transposed {
                false => summed(a, back.t_if(false), b.operand(true)),
                true => summed(a, b.operand(false), back.t()),
            });
            all.add(b.var.id, || match b.transposed {
                false => summed(b, a.operand(true), back.t_if(false)),
                true => summed(b, back.t(), a.operand(false)),
            });
            all.add(*sum, || back);
        })
    }

    /// A^(−1/2) of positive definite blocks, whose eigenvalues are at least `smallest`.
    pub fn inverse_sqrt<T: Real>(&self, positive: &Var, smallest: f64) -> Var<T> {
        let value = linalg::inverse_sqrt(&positive.cast::<T>(), smallest);
        self.result(value, self.keep(|| positive.clone()), |positive, back, all| {
            all.add(positive.id, || {
                linalg::inverse_sqrt_adjoint(positive, &back.cast().symmetrized())
            });
        })
    }
}

/// A variable that the tape copies, or a weight that outlives the tape and is only borrowed.
enum Held<'a, 'b, T: Real> {
    Weight(&'a Var<T>),
    Passing(&'b Var<T>),
    Copied(Var<T>),
}

impl<T: Real> Deref for Held<'_, '_, T> {
    type Target = Var<T>;

    fn deref(&self) -> &Var<T> {
        match self {
            Self::Weight(var) => var,
            Self::Passing(var) => var,
            Self::Copied(var) => var,
        }
    }
}

/// A factor of [`Tape::product`].
pub struct Factor<'a, 'b, T: Real> {
    var: Held<'a, 'b, T>,
    transposed: bool,
}

impl<'a, 'b, T: Real> Factor<'a, 'b, T> {
    pub fn weight(var: &'a Var<T>) -> Self {
        Self { var: Held::Weight(var), transposed: false }
    }

    pub fn of(var: &'b Var<T>) -> Self {
        Self { var: Held::Passing(var), transposed: false }
    }

    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    fn operand(&self, flipped: bool) -> linalg::Operand<'_, T> {
        self.var.t_if(self.transposed != flipped)
    }

    fn kept(&self) -> Factor<'a, 'a, T> {
        let var = match self.var {
            Held::Weight(var) => Held::Weight(var),
            _ => Held::Copied(Var::clone(&self.var)),
        };
        Factor { var, transposed: self.transposed }
    }
}
