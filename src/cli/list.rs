//! `rmo list`: what can be named.

use super::output::print;
use crate::Result;
use crate::bench::Registry;
use crate::bench::suite::{self, Suite};
use crate::optimizer::{Method, PAPER};
use crate::report::{Column, Table};
use crate::task::TaskKind;

pub fn run(registry: &Registry) -> Result<()> {
    let tables = [tasks(registry), optimizers(registry), suites()?];
    print(&tables.map(|table| table.to_terminal()).join("\n"))
}

/// Adds rows under their groups' names. The groups are in the order in which they first occur.
fn add_grouped(table: &mut Table, rows: Vec<(String, Vec<String>)>) {
    let first_of = |group: &String| rows.iter().position(|(other, _)| other == group);
    let mut order = Vec::from_iter(0..rows.len());
    order.sort_by_key(|&index| first_of(&rows[index].0));
    for index in order {
        let (group, cells) = &rows[index];
        let heading = if first_of(group) == Some(index) { group.as_str() } else { "" };
        table.row([heading].into_iter().chain(cells.iter().map(String::as_str)));
    }
}

fn tasks(registry: &Registry) -> Table {
    let words = ["manifold", "task", "what it finds", "default data"].map(Column::left);
    let mut table = Table::new(words.into_iter().chain([Column::right("epochs")]));
    let row = |kind: &TaskKind| {
        let (manifold, summary) = kind.summary.split_once(": ").unwrap_or(("other", &kind.summary));
        let data = match &kind.default_data[..] {
            [first, _, ..] => format!("{first}, …"),
            only => only.concat(),
        };
        // A synthetic set's keys would fill the column.
        let data = data.split(':').next().unwrap_or_default().to_owned();
        (
            manifold.into(),
            vec![kind.name.clone(), summary.into(), data, kind.default_epochs.to_string()],
        )
    };
    add_grouped(&mut table, registry.tasks().iter().map(row).collect());
    for kind in registry.tasks().iter().filter(|kind| kind.default_data.len() > 1) {
        table.note(format!("{} runs on {}.", kind.name, kind.default_data.join(", ")));
    }
    table.note(
        "`rmo data list` describes the data sets, and `rmo bench --help` the tasks' options.",
    );
    table
}

fn optimizers(registry: &Registry) -> Table {
    let mut table =
        Table::new(["family", "optimizer", "what it is", "names for --set"].map(Column::left));
    let mut methods = Vec::from_iter(registry.methods());
    methods.sort_by_key(|method| method.family);
    let row = |method: &Method| {
        let own = method.parameters.iter().map(|parameter| parameter.name.as_str());
        let names = Vec::from_iter(method.has_lr().then_some("lr").into_iter().chain(own));
        (
            method.family.to_string(),
            vec![method.name.clone(), method.summary.clone(), names.join(", ")],
        )
    };
    add_grouped(&mut table, methods.into_iter().map(row).collect());
    let mut shared: Vec<String> = Vec::new();
    for method in registry.methods() {
        let others = method
            .tunable()
            .into_iter()
            .filter(|parameter| method.parameters.iter().all(|own| own.name != parameter.name));
        shared.extend(Vec::from_iter(
            others.map(|parameter| parameter.name).filter(|name| !shared.contains(name)),
        ));
    }
    table.note(format!(
        "Where they apply, --set also takes {}, and a learned optimizer's checkpoint.",
        shared.join(", ")
    ));
    table.note(format!(
        "`paper` is {}. `all` is every optimizer that applies to the task. `untuned` is those that \
         need no step size, with their defaults.",
        PAPER.join(", ")
    ));
    table
}

fn suites() -> Result<Table> {
    let mut table =
        Table::new([Column::left("suite"), Column::right("cases"), Column::left("what it is")]);
    for (name, _) in suite::BUILT_IN {
        let suite = Suite::load(name)?;
        table.row([suite.label(), suite.cases.len().to_string(), suite.summary]);
    }
    Ok(table)
}
