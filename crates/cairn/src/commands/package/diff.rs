//! `package diff`.

use std::collections::HashMap;

use cairn_codegen::{Change, Class, Package};
use cairn_model::{ResourceState, Urn};
use cairn_stack::Secrets;
use serde_json::json;

use crate::commands::Context;
use crate::display::style::one_line;
use crate::failure::{Exit, Failure, Result};
use crate::terminal;

const CLASSES: [(Class, &str); 3] = [
    (Class::Breaking, "breaking"),
    (Class::Additive, "additive"),
    (Class::Documentation, "documentation"),
];

async fn read(context: &Context, text: &str) -> Result<Package> {
    let is_path = context.environment.current_folder.join(text).exists();
    let words = shlex::split(text)
        .filter(|words| !is_path && !words.is_empty())
        .unwrap_or(vec![text.into()]);
    Ok(Package::parse(&super::schema(context, &words[0], &words[1..]).await?)?)
}

pub(super) async fn run(context: &Context, old: &str, new: &str, as_json: bool) -> Result {
    let stack = context.global.stack.as_ref().map(|_| context.stack(None)).transpose()?;
    let state = stack.map(|stack| stack.state(Secrets::Sealed)).transpose()?;
    let (old, new) = (read(context, old).await?, read(context, new).await?);
    let changes = cairn_codegen::diff(&old, &new);
    let mut by_type: HashMap<&str, Vec<&ResourceState>> = HashMap::new();
    for resource in state.iter().flat_map(|state| &state.snapshot.resources) {
        by_type.entry(&resource.type_token).or_default().push(resource);
    }
    let touched = |change: &Change| {
        let lists =
            by_type.iter().filter(|(token, _)| change.subject == "type" || **token == change.token);
        let resources =
            lists.flat_map(|(_, resources)| resources).filter(|it| change.touches(&old, it));
        let mut urns: Vec<&Urn> = resources.map(|resource| &resource.urn).collect();
        urns.sort();
        urns.dedup();
        urns
    };
    let of_class = |class: Class| changes.iter().filter(move |change| change.class == class);
    if as_json {
        let mut report = json!({
            "old": {"name": old.name, "version": old.version},
            "new": {"name": new.name, "version": new.version},
        });
        for (class, name) in CLASSES {
            let entries = of_class(class).map(|change| {
                let Change { subject, token, property, kind, detail, .. } = change;
                let mut entry = json!({"subject": subject, "token": token, "property": property, "change": kind, "detail": detail});
                if state.is_some() {
                    entry["resources"] = json!(touched(change));
                }
                entry
            });
            report[name] = entries.collect();
        }
        terminal::json(&report)?;
    } else {
        for (class, name) in CLASSES {
            for change in of_class(class) {
                terminal::data(one_line(&format!("{name:<13}  {}", describe(change))))?;
                touched(change).iter().try_for_each(|urn| {
                    terminal::data(one_line(&format!("{:15}  touches {urn}", "")))
                })?;
            }
        }
        terminal::data(
            CLASSES.map(|(class, name)| format!("{} {name}", of_class(class).count())).join(", "),
        )?;
    }
    of_class(Class::Breaking).next().map_or(Ok(()), |_| Err(Failure::shown(Exit::General)))
}

fn describe(Change { subject, token, property, kind, detail, .. }: &Change) -> String {
    let property = property.as_ref().map(|name| format!(", `{name}`")).unwrap_or_default();
    format!("{subject} {token}{property}: {} {detail}", kind.replace('-', " ")).trim_end().into()
}
