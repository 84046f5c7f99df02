//! Runs the command that was asked for.

mod config;
mod context;
mod login;
mod operation;
mod outputs;
mod stack;
mod state;

use cairn_stack::Kind;

use self::context::Context;
use crate::arguments::{Arguments, Command, Confirmation, Pending};
use crate::failure::Result;
use crate::terminal;

pub(crate) async fn run(Arguments { command, global }: Arguments) -> Result {
    let context = Context::new(global)?;
    let deploy = |kind, confirmation, pending, run| {
        operation::run(&context, kind, confirmation, pending, run)
    };
    match command {
        Command::Preview { run } => {
            let confirmation = Confirmation { preview_only: true, ..Confirmation::default() };
            deploy(Kind::Update, confirmation, Pending::default(), run).await.map(drop)
        }
        Command::Up { confirmation, run } => {
            deploy(Kind::Update, confirmation, Pending::default(), run).await.map(drop)
        }
        Command::Refresh { confirmation, pending, run } => {
            deploy(Kind::Refresh, confirmation, pending, run).await.map(drop)
        }
        Command::Destroy { confirmation, remove, run } => {
            let destroyed = deploy(Kind::Destroy, confirmation, Pending::default(), run).await?;
            if remove && !confirmation.preview_only {
                context.workspace()?.remove(&destroyed, false, false)?;
            }
            Ok(())
        }
        Command::Stack { command: Some(command), .. } => stack::run(&context, command),
        Command::Stack { command: None, show_name, show_urns } => {
            stack::describe(&context, show_name, show_urns)
        }
        Command::Config { command: Some(command), .. } => config::run(&context, command),
        Command::Config { command: None, format } => config::list(&context, format),
        Command::State(command) => state::run(&context, command),
        Command::Cancel { name, yes } => state::cancel(&context, name, yes),
        Command::Login { url, local, cloud_url } => {
            login::log_in(&context, url.or(cloud_url), local)
        }
        Command::Logout { url, local, all } => login::log_out(&context, url, local, all),
        Command::Whoami { json } => login::whoami(&context, json),
        Command::Version => Ok(terminal::data(concat!("v", env!("CARGO_PKG_VERSION")))?),
    }
}
