//! Parses arguments with two of Pulumi's habits: `--flag=false`, and `PULUMI_OPTION_FLAG`.

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches};

use crate::arguments::Arguments;

pub(crate) fn parse() -> Arguments {
    let matches = with_habits(Arguments::command()).try_get_matches().unwrap_or_else(|error| {
        // Help reads better without them.
        let is_help = !error.use_stderr();
        Arguments::command().try_get_matches().err().filter(|_| is_help).unwrap_or(error).exit()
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
