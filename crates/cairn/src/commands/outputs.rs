//! `stack output`.

use cairn_model::{Diagnostic, Value};
use cairn_stack::Stack;

use crate::arguments::Format;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

pub(crate) fn print(stack: &Stack, only: Option<String>, format: Format, shell: bool) -> Result {
    if format.json && shell {
        return Err(Failure::new(
            Exit::Usage,
            "--json and --shell contradict each other",
            "give one of them",
        ));
    }
    let mut outputs = stack.outputs(format.secrets())?;
    for value in outputs.values_mut() {
        *value = format.visible(value);
    }
    if let Some(name) = &only {
        let missing = || {
            Diagnostic::error(format!("current stack does not have output property '{name}'"))
                .suggest(name, outputs.keys().map(String::as_str))
        };
        let value = outputs.get(name).ok_or_else(missing)?;
        match (format.json, shell) {
            (true, _) => return Ok(terminal::json(&serde_json::json!(value))?),
            (_, false) => return Ok(terminal::data(text(value))?),
            _ => outputs.retain(|key, _| key == name),
        }
    }
    if format.json {
        return Ok(terminal::json(&serde_json::json!(outputs))?);
    }
    if shell {
        let lines: Vec<_> =
            outputs.iter().map(|(name, value)| assignment(name, value)).collect::<Result<_>>()?;
        return Ok(lines.iter().try_for_each(terminal::data)?);
    }
    terminal::data(format!("Current stack outputs ({}):", outputs.len()))?;
    let header = (!outputs.is_empty()).then(|| ["    OUTPUT".into(), "VALUE".into()]);
    Ok(terminal::table(
        header
            .into_iter()
            .chain(outputs.iter().map(|(name, value)| [format!("    {name}"), text(value)])),
    )?)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_exposed_json(), str::to_owned)
}

/// A name that is not a variable's would be run as a command.
fn assignment(name: &str, value: &Value) -> Result<String> {
    let is_variable = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match shlex::try_quote(&text(value)) {
        Ok(quoted) if is_variable => Ok(format!("{name}={quoted}")),
        _ => Err(Failure::new(
            Exit::General,
            format!("the output `{name}` cannot be a shell variable"),
            "rename it, or use --json",
        )),
    }
}
