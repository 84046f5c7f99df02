//! `login`, `logout` and `whoami`.

use cairn_project::Project;
use cairn_stack::Backend;
use cairn_state::user_name;

use super::Context;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const LOCAL: &str = "file://~";

fn chosen_url(context: &Context, url: Option<String>, local: bool) -> Result<Option<String>> {
    match (url, local) {
        (Some(_), true) => Err(Failure::new(
            Exit::Usage,
            "--local names a store already",
            "give either --local or a URL",
        )),
        (None, true) => Ok(Some(LOCAL.into())),
        (None, false) => {
            let project = Project::find(&context.environment.current_folder)?;
            Ok(Backend::configured_url(&context.environment, project.as_ref())?)
        }
        (url, false) => Ok(url),
    }
}

pub(crate) fn log_in(context: &Context, url: Option<String>, local: bool) -> Result {
    let environment = &context.environment;
    let url = chosen_url(context, url, local)?.ok_or_else(|| {
        Failure::new(
            Exit::Usage,
            "no store is named",
            "run `cairn login --local`, or `cairn login URL`",
        )
    })?;
    Backend::open(&url, &environment.current_folder, environment)?.store.stacks(Some("none"))?;
    environment.home.log_in(&url)?;
    terminal::data(format!("Logged in to {} as {}", cairn_stack::shown_url(&url), user_name()))?;
    if environment.backend_url.as_ref().is_some_and(|other| *other != url) {
        terminal::tell("PULUMI_BACKEND_URL is set, and counts before this login.");
    }
    Ok(())
}

pub(crate) fn log_out(context: &Context, url: Option<String>, local: bool, all: bool) -> Result {
    let home = &context.environment.home;
    match chosen_url(context, url, local)? {
        _ if all => home.log_out(None)?,
        Some(url) => home.log_out(Some(&url))?,
        None => return Ok(terminal::data("Not logged in")?),
    }
    Ok(terminal::data("Logged out")?)
}

pub(crate) fn whoami(context: &Context, json: bool) -> Result {
    let (user, url) = (user_name(), context.workspace()?.backend.shown_url());
    Ok(match (json, context.global.verbose) {
        (true, _) => terminal::json(&serde_json::json!({"user": user, "url": url})),
        (_, 0) => terminal::data(user),
        _ => terminal::data(format!("User: {user}\nBackend URL: {url}")),
    }?)
}
