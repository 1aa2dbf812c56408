//! `rmo train`.

use super::*;

const SHORT: &str = "train --task clustering --steps 30";

/// The validations in a training's log.
fn validations(home: &Home, name: &str) -> Vec<f64> {
    let cells = home.column(&format!("{name}.training.csv"), "validation");
    cells.iter().filter_map(|cell| cell.parse().ok()).collect()
}

#[test]
fn every_sound_scheme_improves_on_its_start() {
    let home = Home::new();
    for scheme in ["implicit", "tbptt", "imitation", "pes"] {
        let flags = format!("--steps 60 --scheme {scheme} --outer-steps 60 --out {scheme}.h5");
        home.run(&format!("train --task clustering {flags}"));
        let all = validations(&home, scheme);
        assert!(all.iter().any(|&later| later < all[0] - 0.5), "{scheme}: {all:?}");
    }
}

#[test]
fn every_ablation_trains_and_runs() {
    let home = Home::new();
    let ablations = [
        "--scheme implicit-as-printed --inner-steps 50 --neumann 5",
        "--network lstm",
        "--network as-printed",
        "--network none",
        "--weights low-rank",
        "--without positive-step,schedule,gate-scalars,unit-input,normalization,step-cap",
        "--without warm-start,fitted-map,right-scaling,momentum,averaging",
    ];
    let mut losses = Vec::new();
    for (index, flags) in ablations.iter().enumerate() {
        home.run(&format!("{SHORT} {flags} --outer-steps 3 --out {index}.h5"));
        let bench = "bench --task clustering --optimizers rmo --steps 30 --seeds 1";
        home.run(&format!("{bench} --checkpoint {index}.h5 --out {index}"));
        losses.extend(home.losses(&index.to_string()));
    }
    assert!(losses.windows(2).all(|pair| pair[0] != pair[1]), "{losses:?}");
}

#[test]
fn implicit_memory_is_flat_in_the_inner_loop_where_tbptts_grows() {
    let home = Home::new();
    let peak = |scheme: &str, steps: u32| -> f64 {
        let flags = format!("--scheme {scheme} --inner-steps {steps} --outer-steps 2 --threads 1");
        home.run(&format!("train --task clustering --steps 250 {flags} --force --out out.h5"));
        home.column("out.training.csv", "peak_bytes").pop().unwrap().parse().unwrap()
    };
    assert!((peak("implicit", 200) / peak("implicit", 5) - 1.0).abs() < 0.02);
    assert!(peak("tbptt", 200) > 10.0 * peak("tbptt", 5));
}

#[test]
fn a_killed_training_resumes_to_the_same_optimizer() {
    let (home, job) = (Home::new(), "train --task clustering --steps 100 --outer-steps 30");
    home.kill(&format!("{job} --out broken.h5"), || home.path("broken.h5").exists());
    assert_says(&home.run(&format!("{job} --out broken.h5")).stderr, &["Resuming"]);
    home.run(&format!("{job} --out whole.h5"));
    let [broken, whole] = ["broken.h5", "whole.h5"].map(|name| {
        let mut arrays = Document::read(&home.path(name)).unwrap().arrays;
        arrays.remove("log");
        arrays
    });
    assert_eq!(broken, whole);
    assert_eq!(validations(&home, "broken"), validations(&home, "whole"));
}

#[test]
fn a_checkpoint_suits_other_budgets_and_data_but_not_other_sizes_or_tasks() {
    let home = Home::new();
    home.run("train --task barycenter --steps 40 --outer-steps 6 --out b.h5");
    home.altered("emg-covariances", "volts.h5", |x| x.values.iter_mut().for_each(|v| *v *= 1e-12));
    let bench = "bench --optimizers rmo --checkpoint b.h5 --seeds 1 --task";
    for (out, flags) in ["--steps 10", "--steps 400", "--data volts.h5"].iter().enumerate() {
        home.run(&format!("{bench} barycenter {flags} --out {out}"));
        let gaps = home.column(&format!("{out}/curves.csv"), "gap");
        let [first, last] =
            [gaps.first(), gaps.last()].map(|gap| gap.unwrap().parse::<f64>().unwrap());
        assert!(last < 0.05 * first, "{flags}: {first} to {last}");
    }
    home.refuses(&format!("{bench} clustering"), &["b.h5", "task `barycenter`"]);
    home.refuses(
        &format!("{bench} barycenter --data texture-covariances"),
        &["b.h5", "8×8", "5×5"],
    );
    home.refuses("train --task barycenter --steps 41 --out b.h5", &["b.h5", "--force"]);
}

#[test]
fn a_damaged_checkpoint_is_refused_or_runs() {
    let home = Home::new();
    home.run("train --task gmml --steps 3 --outer-steps 1 --out whole.h5");
    let whole = fs::read(home.path("whole.h5")).unwrap();
    let rng = &mut rmo::linalg::rng(0, "damage");
    for round in 0..40 {
        let mut bytes = whole.clone();
        let mut place = || rand::RngExt::random_range(rng, 0..whole.len());
        if round % 4 == 0 {
            bytes.truncate(place());
        } else {
            (0..round).for_each(|_| bytes[place()] = place() as u8);
        }
        fs::write(home.path("bad.h5"), bytes).unwrap();
        let line = format!(
            "bench --task gmml --optimizers rmo --steps 2 --seeds 1 --checkpoint bad.h5 --out {round}"
        );
        let output = home.command(&line).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 2)), "{output:?}");
        assert!(!String::from_utf8_lossy(&output.stderr).contains("panicked"), "{output:?}");
    }
}
