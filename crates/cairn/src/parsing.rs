//! Parses arguments with two of Pulumi's habits: `--flag=false`, and `PULUMI_OPTION_FLAG`.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

use crate::arguments::Arguments;

/// A command's path, a tab, and an example of it.
const EXAMPLES: &str = include_str!("arguments/examples.txt");

pub(crate) fn documented() -> Command {
    with_examples(Arguments::command(), "")
}

fn with_examples(command: Command, path: &str) -> Command {
    let example = EXAMPLES.lines().find_map(|line| line.strip_prefix(path)?.strip_prefix('\t'));
    command.after_help(format!("Example:\n  {}", example.unwrap_or("cairn up"))).mut_subcommands(
        |inner| {
            let path = format!("{path} {}", inner.get_name());
            with_examples(inner, path.trim_start())
        },
    )
}

pub(crate) fn parse() -> Arguments {
    let matches = with_habits(Arguments::command()).try_get_matches().unwrap_or_else(|error| {
        // Help reads better without them.
        let is_help = !error.use_stderr();
        documented().try_get_matches().err().filter(|_| is_help).unwrap_or(error).exit()
    });
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn with_habits(command: Command) -> Command {
    command.args_override_self(true).mut_args(with_habits_of_flag).mut_subcommands(with_habits)
}

fn with_habits_of_flag(mut flag: Arg) -> Arg {
    let Some(name) = flag.get_long() else { return flag };
    let variable = format!("PULUMI_OPTION_{}", name.to_uppercase().replace('-', "_"));
    if std::env::var_os(&variable).is_some_and(|value| !value.is_empty()) {
        flag = flag.env(variable);
    }
    if matches!(flag.get_action(), ArgAction::SetTrue) {
        flag = flag
            .action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .value_parser(BoolishValueParser::new());
        flag = flag.default_value("false").default_missing_value("true");
    }
    flag
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(command: &Command, path: &str) -> Vec<String> {
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        let below = |inner: &Command| {
            let path = format!("{path} {}", inner.get_name()).trim_start().to_owned();
            [vec![path.clone()], paths(inner, &path)].concat()
        };
        shown.flat_map(below).collect()
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut covered = Vec::new();
        for (path, example) in EXAMPLES.lines().filter_map(|line| line.split_once('\t')) {
            assert!(example.starts_with(&format!("cairn {path}")), "{example}");
            let parsed = with_habits(Arguments::command())
                .try_get_matches_from(shlex::split(example).unwrap_or_default());
            assert!(parsed.is_ok(), "{example}: {parsed:?}");
            covered.push(path.to_owned());
        }
        let mut missing = paths(&Arguments::command(), "");
        missing.retain(|path| !covered.contains(path));
        assert_eq!(missing, [""; 0]);
    }
}
