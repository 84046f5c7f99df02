//! The words for a step.

use std::collections::BTreeSet;

use anstyle::Style;
use cairn_engine::{Op, Reason, Step};
use cairn_model::{PropertyMap, PropertyPath, Segment, Value};

use super::drift;
use super::members::describe_changes;
use super::renames::DEFAULTS;
use super::sets::{self, Outputs};
use super::style::{self, CYAN, GREEN, MAGENTA, PLAIN, RED, YELLOW};
use crate::arguments::Show;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tense {
    Planned,
    Running,
    Done,
    Failed,
}

pub(crate) struct Look {
    pub sign: &'static str,
    pub style: Style,
    /// Planned, running and done.
    verbs: [&'static str; 3],
}

pub(crate) fn look(op: Op) -> Look {
    let (sign, style, verbs) = match op {
        Op::Create => ("+", GREEN, ["create", "creating", "created"]),
        Op::Update => ("~", YELLOW, ["update", "updating", "updated"]),
        Op::Delete => ("-", RED, ["delete", "deleting", "deleted"]),
        Op::Replace => ("+-", MAGENTA, ["replace", "replacing", "replaced"]),
        Op::CreateReplacement => {
            ("++", MAGENTA, ["create replacement", "creating replacement", "created replacement"])
        }
        Op::DeleteReplaced => {
            ("--", MAGENTA, ["delete original", "deleting original", "deleted original"])
        }
        Op::Import => ("=", GREEN, ["import", "importing", "imported"]),
        Op::ImportReplacement => {
            ("=>", MAGENTA, ["import replacement", "importing replacement", "imported replacement"])
        }
        Op::Read => (">", CYAN, ["read", "reading", "read"]),
        Op::Discard => ("<", CYAN, ["discard", "discarding", "discarded"]),
        Op::Refresh => ("~", PLAIN, ["refresh", "refreshing", "refreshed"]),
        Op::Same => ("", PLAIN, ["unchanged"; 3]),
    };
    Look { sign, style, verbs }
}

impl Look {
    pub(crate) fn verb(&self, tense: Tense) -> String {
        match tense {
            Tense::Planned => self.verbs[0].into(),
            Tense::Running => self.verbs[1].into(),
            Tense::Done => self.verbs[2].into(),
            Tense::Failed => format!("{} failed", self.verbs[0]),
        }
    }
}

/// A refresh only finds things, so it must not sound as if it changed or deleted them.
pub(crate) fn verb(op: Op, is_refresh: bool, tense: Tense) -> String {
    match op {
        Op::Update if is_refresh => "drifted".into(),
        Op::Delete if is_refresh => "gone".into(),
        _ => look(op).verb(tense),
    }
}

pub(crate) fn is_shown(step: &Step, tense: Tense, show: &Show) -> bool {
    match step.op {
        _ if tense == Tense::Failed => true,
        _ if step.urn.is_default_provider() => false,
        Op::Same => show.show_sames,
        Op::Refresh => tense == Tense::Running,
        Op::CreateReplacement | Op::ImportReplacement => {
            show.show_replacement_steps || tense == Tense::Running
        }
        Op::DeleteReplaced => show.show_replacement_steps || tense != Tense::Planned,
        _ => true,
    }
}

/// What providers and the engine keep among a resource's properties.
const NOTES: [&str; 6] = [
    DEFAULTS,
    "__doubtful",
    "__internal",
    "__meta",
    "__terraformType",
    cairn_model::RAW_STATE_DELTA,
];

pub(crate) struct Sides {
    pub old: PropertyMap,
    pub new: PropertyMap,
    /// The top-level properties that force a replacement.
    pub replacing: BTreeSet<String>,
}

fn roots<'a>(paths: impl Iterator<Item = &'a String>) -> BTreeSet<String> {
    paths.filter_map(|path| PropertyPath::lenient(path).root().map(str::to_owned)).collect()
}

/// Removes the lists of defaults, which providers keep in nested objects too.
fn remove_default_lists(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.remove(DEFAULTS);
    }
    value.children_mut().for_each(remove_default_lists);
}

/// Masks what `path` leads to, so that it is not shown as the unchanged neighbour of a change.
fn mask(value: &mut Value, path: &[Segment]) {
    let Some((first, rest)) = path.split_first() else {
        *value = std::mem::take(value).into_secret();
        return;
    };
    let children: Vec<_> = match (first, value) {
        (Segment::Key(key), Value::Object(fields)) => fields.get_mut(key).into_iter().collect(),
        (Segment::Index(index), Value::Array(items)) => items.get_mut(*index).into_iter().collect(),
        (Segment::Any, value) => value.children_mut().collect(),
        _ => Vec::new(),
    };
    children.into_iter().for_each(|child| mask(child, rest));
}

/// The properties to compare: inputs, but outputs where a refresh or the provider saw the change there.
pub(crate) fn sides(step: &Step) -> Sides {
    let both = [&step.old, &step.new].map(Option::as_deref);
    let [mut old, mut new] =
        both.map(|state| state.map(|state| state.inputs.clone()).unwrap_or_default());
    old.values_mut().chain(new.values_mut()).for_each(remove_default_lists);
    if let [Some(before), Some(after)] = both {
        let named = roots(
            step.diff.changed.iter().chain(&step.diff.replaces).chain(step.diff.detailed.keys()),
        );
        if step.is_refresh() {
            (old, new) = drift::sides(before, after, &named);
        } else if !named.is_empty() {
            // A provider that compares with the live object does so in its own spelling of lists.
            let against_outputs = step.diff.detailed.iter().filter(|(_, it)| !it.against_inputs);
            let against_outputs = roots(against_outputs.map(|(path, _)| path));
            for key in &named {
                let (Some(input), Some(wanted)) = (old.get_mut(key), new.get(key)) else {
                    continue;
                };
                let outputs =
                    Outputs { before: before.outputs.get(key), planned: after.outputs.get(key) };
                if let Some(output) = outputs.before.filter(|_| wanted.same_content(input)) {
                    *input = output
                        .clone()
                        .secret_if(wanted.contains_secrets() && !output.contains_secrets());
                    sets::align(input, wanted, outputs);
                } else if against_outputs.contains(key) {
                    sets::align(input, wanted, outputs);
                }
            }
            // A change may come from the provider's settings, and show in outputs alone.
            if !named.iter().any(|key| old.contains_key(key) || new.contains_key(key)) {
                (old, new) = (before.outputs.clone(), after.outputs.clone());
            }
            // Some providers name only the properties that force a replacement.
            if !step.diff.changed.is_empty() || !step.diff.detailed.is_empty() {
                [&mut old, &mut new]
                    .into_iter()
                    .for_each(|side| side.retain(|key, _| named.contains(key)));
            }
        }
    }
    for hidden in step.new.iter().chain(&step.old).take(1).flat_map(|state| &state.hide_diff) {
        let path = PropertyPath::lenient(hidden);
        if !path.restore(&old, &mut new) || step.old.is_none() || step.new.is_none() {
            [&mut old, &mut new]
                .into_iter()
                .for_each(|side| side.retain(|key, _| path.root().is_some_and(|root| root != key)));
        }
        for side in [&mut old, &mut new] {
            let named =
                side.iter_mut().filter(|(key, _)| path.root().is_none_or(|root| root == *key));
            named.for_each(|(_, value)| mask(value, path.0.get(1..).unwrap_or_default()));
        }
    }

    [&mut old, &mut new]
        .into_iter()
        .for_each(|side| side.retain(|key, _| !NOTES.contains(&key.as_str())));
    Sides { old, new, replacing: roots(step.diff.replaces.iter()) }
}

/// Why the step is taken, in a few words.
pub(crate) fn note(step: &Step) -> String {
    let cause = match step.reason {
        _ if step.remarks.is_uncertain => "uncertain",
        _ if step.remarks.is_forgotten => "only from the state",
        Reason::NotReady => "it was left not ready",
        Reason::CreateFailed => "its create failed",
        Reason::ProviderReplaced => "its provider changed",
        Reason::Triggered => "its trigger changed",
        Reason::ReplacedWith => "a resource that it goes with is replaced",
        Reason::Requested if step.op == Op::Replace => "as requested",
        Reason::AlreadyDeleted => "the original is deleted",
        Reason::DependencyReplaced => "a dependency is being replaced",
        _ if step.new.is_none()
            && step.old.as_ref().is_some_and(|old| old.retain_on_delete)
            && !step.is_refresh() =>
        {
            "the object is retained"
        }
        _ => "",
    };
    if !cause.is_empty() || !matches!(step.op, Op::Update | Op::Replace | Op::CreateReplacement) {
        return cause.into();
    }
    let Sides { old, new, .. } = sides(step);
    let signed = |key: &String| match (old.contains_key(key), new.contains_key(key)) {
        (false, _) => format!("+{key}"),
        (_, false) => format!("-{key}"),
        _ => format!("~{key}"),
    };
    let keys: Vec<_> = Value::changed_keys(&old, &new).map(signed).collect();
    if keys.is_empty() {
        step.new.iter().filter(|new| !new.hide_diff.is_empty()).map(|_| "diff hidden").collect()
    } else {
        let members = changed_members(old, new);
        style::one_line(&format!("diff: {}{members}{}", keys.join(" "), forcing_field(step)))
    }
}

/// Names the first few members of lists that change, such as the rule for port 22.
fn changed_members(old: PropertyMap, new: PropertyMap) -> String {
    const MOST_MEMBERS: usize = 3;
    let mut members = Vec::new();
    describe_changes(&Value::Object(old), &Value::Object(new), &mut members);
    if members.len() > MOST_MEMBERS {
        let more = members.split_off(MOST_MEMBERS).len();
        members.push(format!("and {more} more"));
    }
    if members.is_empty() { String::new() } else { format!(" ({})", members.join(", ")) }
}

/// Names a nested field that forces a replacement, since its top-level property says too little.
fn forcing_field(step: &Step) -> String {
    let mut nested =
        step.diff.replaces.iter().filter(|path| PropertyPath::lenient(path).0.len() > 1);
    match (nested.next(), nested.count()) {
        (None, _) => String::new(),
        (Some(path), 0) => format!("; {path} forces replacement"),
        (Some(path), more) => format!("; {path} and {more} more force replacement"),
    }
}
