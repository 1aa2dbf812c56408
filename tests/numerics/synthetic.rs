//! Generated data: its planted answers, its seeds and its messages.

use rmo::manifold::Manifold;
use rmo::task::synthetic::{KARCHER, SPECTRUM, WASSERSTEIN, planted_axes, planted_means};

use super::*;

fn generate(task: &str, name: &str) -> rmo::Result<Dataset> {
    Ok(Registry::default().task(task)?.load(&Source::named(name))?.dataset)
}

#[test]
fn every_task_has_data_that_follows_the_seed() {
    for kind in Registry::default().tasks() {
        let hash = |name| generate(&kind.name, name).unwrap().hash();
        assert_eq!(hash("synthetic"), hash("synthetic:seed=0"), "{}", kind.name);
        assert_ne!(hash("synthetic"), hash("synthetic:seed=1"), "{}", kind.name);
        let problem = problem(&kind.name, "synthetic", "");
        rmo::task::check_gradient(problem.task(), 0)
            .unwrap_or_else(|e| panic!("{}: {e}", kind.name));
    }
}

#[test]
fn the_spectrum_is_as_asked() {
    let name = "synthetic:n=50,d=3,condition=4,noise=0,rank=2,gap=0.5";
    let axes = planted_axes(&SPECTRUM.keys_of(&generate("pca", name).unwrap()).unwrap(), 2);
    assert!(axes.iter().all(|entry| entry.abs() < 0.999));
    // The variances are 1, 1/2 and 1/8.
    assert_close(problem("pca", name, "--rank 2").task().train_loss(&axes), 0.125, 1e-14);
    assert_close(problem("eigenvector", name, "--rank 2").task().train_loss(&axes), -1.25, 1e-14);
}

#[test]
fn planted_means_are_stationary() {
    let name = "synthetic:n=41,d=6,condition=1000,noise=1";
    for (task, generator) in [("clustering", KARCHER), ("barycenter", WASSERSTEIN)] {
        let keys = generator.keys_of(&generate(task, name).unwrap()).unwrap();
        let problem = problem(task, name, "");
        let (task, manifold): (_, &dyn Manifold) = (problem.task(), problem.task().manifold());
        let means = planted_means(&keys, manifold.shape().count);
        let (loss, gradient) = task.gradient(&means, &task.sampling().all());
        assert!(loss > 0.1 && gradient.norm() < 1e-11, "{loss}, {:e}", gradient.norm());
    }
}

#[test]
fn bad_keys_are_refused_with_the_cause() {
    for (keys, phrase) in [
        ("conditon=5", "Did you mean `condition`?"),
        ("n=2.5", "`n` must be a whole number from 2"),
        ("noise=nan", "`noise` must be a number from 0"),
        ("n=5,n=6", "`n` is given twice"),
        ("100", "n=2000,d=50"),
        ("n=1e7,d=1e6", "the limit is"),
        ("d=3,rank=4", "`rank` must be at most `d`"),
    ] {
        let message = generate("pca", &format!("synthetic:{keys}")).unwrap_err().to_string();
        assert!(message.starts_with("synthetic:") && message.contains(phrase), "{message}");
    }
}
