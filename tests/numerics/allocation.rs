//! A warm step takes nothing from the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ops::ControlFlow;

use rmo::optimizer::{Family, Method};

use super::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Tally;

#[global_allocator]
static ALLOCATOR: Tally = Tally;

// SAFETY: every call goes to `System` with its arguments unchanged.
unsafe impl GlobalAlloc for Tally {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, allocation: *mut u8, layout: Layout) {
        unsafe { System.dealloc(allocation, layout) }
    }
}

/// The allocations in the last ten of thirty steps.
pub fn when_warm(task: &dyn Task, method: &Method, settings: &Settings) -> u64 {
    let workload = Workload::new(Budget::Steps(30), Some(16), task.sampling()).unwrap();
    let mut counts = Vec::with_capacity(31);
    Run { task, method, settings, workload, seed: 0 }.watch(|_| {
        counts.push(ALLOCATIONS.get());
        ControlFlow::Continue(())
    });
    counts[30] - counts[20]
}

#[test]
fn stochastic_steps_allocate_nothing_once_warm() {
    let registry = Registry::default();
    let check = |kind: &rmo::task::TaskKind| {
        let problem = problem(&kind.name, &kind.default_data[0], "");
        let is_stochastic = |method: &&Method| {
            !matches!(method.family, Family::FullGradient | Family::Learned)
                && method.unsupported(problem.task()).is_none()
        };
        for method in registry.methods().iter().filter(is_stochastic) {
            // With a short period and memory, every buffer is in use within the first twenty steps.
            let fixed = Settings::default().with("lr", 1e-9).with("m", 3.0).with("memory", 1.0);
            let settings = method.complete(fixed, 20.0);
            assert_eq!(
                when_warm(problem.task(), method, &settings),
                0,
                "{} on {}",
                method.name,
                kind.name
            );
        }
    };
    // A thread of its own gives each task a pool that earlier tasks have not filled.
    for kind in registry.tasks() {
        std::thread::scope(|scope| drop(scope.spawn(|| check(kind))));
    }
}
