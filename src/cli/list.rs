//! `rmo list`: what can be named.

use super::output::print;
use crate::Result;
use crate::bench::Registry;
use crate::optimizer::PAPER;
use crate::report::{Column, Table};

pub fn run(registry: &Registry) -> Result<()> {
    let mut tasks = Table::new([
        Column::left("task"),
        Column::left("what it finds"),
        Column::left("default data"),
        Column::right("epochs"),
    ]);
    for kind in registry.tasks() {
        let data = match &kind.default_data[..] {
            [first, _, ..] => format!("{first}, …"),
            only => only.concat(),
        };
        tasks.row([kind.name.clone(), kind.summary.clone(), data, kind.default_epochs.to_string()]);
    }
    for kind in registry.tasks().iter().filter(|kind| kind.default_data.len() > 1) {
        tasks.note(format!("{} runs on {}.", kind.name, kind.default_data.join(", ")));
    }
    tasks.note("`rmo data list` describes the data sets.");

    let mut methods = Table::new(["optimizer", "what it is", "names for --set"].map(Column::left));
    for method in registry.methods() {
        methods.row([
            method.name.clone(),
            method.summary.as_str().into(),
            method.setting_names().join(", "),
        ]);
    }
    methods.note(format!(
        "`paper` is {}. `all` is every optimizer that applies to the task.",
        PAPER.join(", ")
    ));
    print(&format!("{}\n{}", tasks.to_terminal(), methods.to_terminal()))
}
