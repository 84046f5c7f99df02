//! What a reader of a preview would ask: why a replacement, how sure a delete, whether it is a rename.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cairn_engine::{Op, Reason, Step};
use cairn_model::{PropertyPath, Urn};

use super::renames;
use super::style::one_line;

const LONGEST_CHAIN: usize = 8;

/// Sentences about each resource that needs any.
pub(super) type Review = BTreeMap<Urn, Vec<String>>;

pub(super) fn review(steps: &[Arc<Step>], runtime: &str) -> Review {
    let changed = steps
        .iter()
        .filter(|step| matches!(step.op, Op::Replace | Op::Update) && !step.is_refresh());
    let changed: HashMap<_, _> = changed.map(|step| (&step.urn, &**step)).collect();
    let mut review = Review::new();
    for step in steps.iter().filter(|step| !step.is_refresh() && !step.urn.is_default_provider()) {
        let sentences = match step.op {
            Op::Replace => explain(step, &changed),
            Op::Delete if step.remarks.is_uncertain => {
                vec!["This delete is uncertain: the program may declare the resource once it knows values that are unknown now.".into()]
            }
            Op::Update if step.remarks.is_uncertain => {
                vec!["This update may turn out a replacement: its provider's configuration is unknown now, so it could not be asked.".into()]
            }
            _ => continue,
        };
        review.insert(step.urn.clone(), sentences);
    }
    for (old, new) in renames::find(steps) {
        let sentence = format!(
            "This looks like {} under a new name. To keep the object, give it the option: {}",
            quoted(old.urn.name()),
            renames::alias(old, new, runtime)
        );
        review.entry(new.urn.clone()).or_default().push(sentence);
    }
    review
}

fn quoted(name: &str) -> String {
    format!("`{}`", one_line(name))
}

fn explain(step: &Step, changed: &HashMap<&Urn, &Step>) -> Vec<String> {
    // A nested path says more than the property that it is in.
    let is_vague = |path: &&String| {
        step.diff.replaces.iter().any(|other| {
            other != *path && PropertyPath::lenient(path).covers(&PropertyPath::lenient(other))
        })
    };
    let properties: Vec<_> =
        step.diff.replaces.iter().filter(|path| !is_vague(path)).map(|path| quoted(path)).collect();
    let properties = if properties.is_empty() { "it".into() } else { properties.join(", ") };
    let why = match step.reason {
        Reason::ProviderDemands => format!("the provider cannot change {properties} in place"),
        Reason::ReplaceOnChanges => format!("the option `replaceOnChanges` covers {properties}"),
        Reason::Triggered => "the value of its option `replacementTrigger` changes".into(),
        Reason::ReplacedWith => {
            "its option `replaceWith` or `deletedWith` names a resource that is replaced".into()
        }
        Reason::ProviderReplaced => "its new provider cannot manage the old object".into(),
        Reason::AlreadyDeleted => "the original is deleted first, or was by an earlier run".into(),
        Reason::KindChanged => "it changes between managed, read and component".into(),
        _ if step.old.as_ref().is_some_and(|old| old.taint) => "it is tainted".into(),
        _ => "that was asked for".into(),
    };
    let place =
        step.remarks.place.iter().map(|at| one_line(&format!(" ({}:{})", at.file, at.line)));
    let mut sentences = vec![format!("It is replaced because {why}{}.", place.collect::<String>())];
    let mut chain: Vec<_> = std::iter::successors(Some(step), |step| cause(step, changed))
        .take(LONGEST_CHAIN + 1)
        .collect();
    let is_cut = chain.len() > LONGEST_CHAIN;
    chain.truncate(LONGEST_CHAIN);
    if chain.len() > 1 {
        let link = |step: &&Step| {
            format!(
                "{} ({})",
                quoted(step.urn.name()),
                if step.op == Op::Replace { "replaced" } else { "updated" }
            )
        };
        let links: Vec<_> =
            is_cut.then(|| "…".into()).into_iter().chain(chain.iter().rev().map(link)).collect();
        sentences.push(format!("It follows from: {}.", links.join(" → ")));
    }
    sentences.extend(
        step.remarks
            .deletes_first
            .then(|| "The original is deleted before the new one is made.".into()),
    );
    sentences
}

/// The changed resource that this step's own change comes from.
fn cause<'a>(step: &Step, changed: &HashMap<&Urn, &'a Step>) -> Option<&'a Step> {
    let state = step.new.as_ref()?;
    let paths = if step.op == Op::Replace { &step.diff.replaces } else { &step.diff.changed };
    let roots =
        paths.iter().filter_map(|path| PropertyPath::lenient(path).root().map(str::to_owned));
    let by_property = roots.filter_map(|root| state.property_dependencies.get(&root)).flatten();
    let leaders = state.replace_with.iter().chain(&state.deleted_with);
    let provider = state.provider.iter().map(|provider| &provider.urn);
    let sources: Vec<_> = match step.reason {
        Reason::ReplacedWith => leaders.collect(),
        Reason::ProviderReplaced => provider.collect(),
        Reason::AlreadyDeleted => leaders.chain(provider).chain(&state.dependencies).collect(),
        Reason::Triggered => state.dependencies.iter().collect(),
        Reason::Requested => Vec::new(),
        _ => by_property.collect(),
    };
    sources
        .into_iter()
        .filter_map(|urn| changed.get(urn).copied())
        .min_by_key(|step| step.op != Op::Replace)
}
