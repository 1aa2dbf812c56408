//! The flags that tasks declare. They are known only at run time, from the registry.

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command};

use crate::task::{OptionValue, Options, TaskKind, TaskOption};

/// The group of all task options. Each one's id is this and then its name.
pub const GROUP: &str = "task-option:";

/// Flatten this into a command to give it every task's options.
#[derive(Debug, Clone, Default)]
pub struct OptionArgs(pub Options);

impl clap::Args for OptionArgs {
    fn augment_args(command: Command) -> Command {
        command.group(ArgGroup::new(GROUP).multiple(true))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OptionArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = matches.ids().filter_map(|id| {
            let name = id.as_str().strip_prefix(GROUP).filter(|name| !name.is_empty())?;
            let mut values: Vec<OptionValue> =
                matches.get_many::<String>(id.as_str())?.map(|text| text.as_str().into()).collect();
            let value =
                if values.len() == 1 { values.remove(0) } else { OptionValue::List(values) };
            Some((name.to_owned(), value))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// Adds the flags of `tasks` to a command that has [`OptionArgs`]. An option that is named like one
/// of the command's own flags gets none, and is left to sweep files.
pub fn declare(command: Command, tasks: &[TaskKind]) -> Command {
    if command.get_groups().all(|group| group.get_id() != GROUP) {
        return command;
    }
    tasks.iter().flat_map(TaskKind::all_options).fold(command, |command, option| {
        let taken = ["help", "threads"].contains(&option.name.as_str())
            || command.get_arguments().any(|arg| arg.get_long() == Some(&option.name));
        if taken { command } else { command.arg(flag(option, tasks)) }
    })
}

fn flag(option: &TaskOption, tasks: &[TaskKind]) -> Arg {
    // Tasks may mean different things by one name, so each meaning lists its tasks.
    let mut meanings: Vec<(&TaskOption, Vec<&str>)> = Vec::new();
    for kind in tasks {
        let Some(own) = kind.option(&option.name) else { continue };
        match meanings
            .iter_mut()
            .find(|(other, _)| (&other.help, other.limits()) == (&own.help, own.limits()))
        {
            Some((_, names)) => names.push(&kind.name),
            None => meanings.push((own, vec![&kind.name])),
        }
    }
    let describe = |(option, names): &(&TaskOption, Vec<&str>)| {
        let limits = option.limits().map(|limits| format!(" [{limits}]")).unwrap_or_default();
        let names = if names.len() == tasks.len() { "any task".into() } else { names.join(", ") };
        format!("{}{limits} ({names})", option.help)
    };
    // clap takes static names, and a command line is parsed about once in a process.
    let arg = Arg::new(&*format!("{GROUP}{}", option.name).leak())
        .long(&*option.name.clone().leak())
        .help(Vec::from_iter(meanings.iter().map(describe)).join("\n"))
        .help_heading("Task options")
        .action(ArgAction::Set)
        .group(GROUP);
    match option.placeholder() {
        Some(name) => arg.value_name(name).value_delimiter(',').allow_negative_numbers(true),
        None => arg.num_args(0).default_missing_value("true"),
    }
}
