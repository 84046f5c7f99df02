//! What changed between two versions of a package, and whom it hurts.

use std::collections::{BTreeMap, BTreeSet};

use crate::Package;
use crate::package::{Body, Doc, Property, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Breaking,
    Additive,
    Documentation,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub class: Class,
    /// `resource`, `function`, `type` or `config`.
    pub subject: &'static str,
    pub token: String,
    pub property: Option<String>,
    /// A word that stays the same in later releases, such as `removed`.
    pub kind: &'static str,
    pub detail: String,
}

/// A list of properties in the old and the new version, and what programs do with it.
struct Side<'a> {
    /// Empty where there is only one.
    name: &'static str,
    old: &'a [Property],
    new: &'a [Property],
    written: bool,
    read: bool,
}

struct Comparison<'a> {
    changes: &'a mut BTreeSet<Change>,
    subject: &'static str,
    token: &'a str,
}

/// Breaking changes come first. What a property's input, output and state share counts once.
pub fn diff(old: &Package, new: &Package) -> Vec<Change> {
    let mut changes = BTreeSet::new();
    let input = |old, new| Side { name: "input", old, new, written: true, read: false };
    let output = |old, new| Side { name: "output", old, new, written: false, read: true };
    for (token, pair) in pairs(&old.resources, &new.resources) {
        let mut comparison = Comparison { changes: &mut changes, subject: "resource", token };
        let Some((was, is)) = comparison.both(pair) else {
            continue;
        };
        if was.form != is.form {
            comparison.note(
                Class::Breaking,
                None,
                "retyped",
                format!("from {:?} to {:?}", was.form, is.form).to_lowercase(),
            );
        }
        comparison.docs(None, &was.doc, &is.doc);
        comparison.properties(&[input(&was.inputs, &is.inputs), output(&was.outputs, &is.outputs)]);
        for (was, is) in by_name(&was.state, &is.state).into_values().filter_map(|(a, b)| a.zip(b))
        {
            comparison.docs(Some(&was.name), &was.doc, &is.doc);
        }
    }
    for (token, pair) in pairs(&old.functions, &new.functions) {
        let mut comparison = Comparison { changes: &mut changes, subject: "function", token };
        let Some((was, is)) = comparison.both(pair) else { continue };
        if was.single != is.single {
            comparison.note(Class::Breaking, None, "retyped", "its result has another type".into());
        }
        comparison.docs(None, &was.doc, &is.doc);
        comparison.properties(&[input(&was.inputs, &is.inputs), output(&was.outputs, &is.outputs)]);
    }
    let [written, read] = [old.input_types(), old.output_types()];
    // A type that comes or goes shows as a change of the property that has it.
    for (token, (was, is)) in pairs(&old.types, &new.types) {
        let Some((was, is)) = was.zip(is) else { continue };
        let mut comparison = Comparison { changes: &mut changes, subject: "type", token };
        comparison.docs(None, &was.doc, &is.doc);
        let (written, read) = (written.contains(token), read.contains(token));
        comparison.bodies(&was.body, &is.body, written || !read, read);
    }
    // Settings are the provider's inputs too, and are told once.
    let provider = format!("{}{}", cairn_model::PROVIDER_TYPE_PREFIX, old.name);
    let mut settings = BTreeSet::new();
    Comparison { changes: &mut settings, subject: "config", token: &provider }
        .properties(&[Side { name: "", ..input(&old.config, &new.config) }]);
    settings.retain(|setting| {
        let is_same = |it: &Change| {
            (&it.token, &it.property, it.kind) == (&provider, &setting.property, setting.kind)
        };
        !changes.iter().any(is_same)
    });
    changes.extend(settings);
    changes.into_iter().collect()
}

type Pairs<'a, T> = BTreeMap<&'a str, (Option<&'a T>, Option<&'a T>)>;

fn pairs<'a, T>(old: &'a BTreeMap<String, T>, new: &'a BTreeMap<String, T>) -> Pairs<'a, T> {
    old.keys().chain(new.keys()).map(|key| (key.as_str(), (old.get(key), new.get(key)))).collect()
}

fn by_name<'a>(old: &'a [Property], new: &'a [Property]) -> Pairs<'a, Property> {
    let mut pairs: Pairs<_> = old.iter().map(|it| (it.name.as_str(), (Some(it), None))).collect();
    new.iter().for_each(|it| pairs.entry(&it.name).or_default().1 = Some(it));
    pairs
}

/// Whether every value of `narrow` is one of `wide`.
fn fits(narrow: &Type, wide: &Type) -> bool {
    match (narrow, wide) {
        (_, Type::Any) | (Type::Integer, Type::Number) => true,
        (Type::List(narrow), Type::List(wide)) | (Type::Map(narrow), Type::Map(wide)) => {
            fits(narrow, wide)
        }
        (Type::Union(members), _) => members.iter().all(|member| fits(member, wide)),
        (_, Type::Union(members)) => members.iter().any(|member| fits(narrow, member)),
        _ => narrow == wide,
    }
}

impl Comparison<'_> {
    fn note(&mut self, class: Class, property: Option<&str>, kind: &'static str, detail: String) {
        let (subject, token, property) =
            (self.subject, self.token.into(), property.map(Into::into));
        self.changes.insert(Change { class, subject, token, property, kind, detail });
    }

    fn both<'t, T>(&mut self, pair: (Option<&'t T>, Option<&'t T>)) -> Option<(&'t T, &'t T)> {
        match pair {
            (Some(_), None) => self.note(Class::Breaking, None, "removed", String::new()),
            (None, _) => self.note(Class::Additive, None, "added", String::new()),
            _ => {}
        }
        pair.0.zip(pair.1)
    }

    fn docs(&mut self, property: Option<&str>, was: &Doc, is: &Doc) {
        if was.deprecation.is_empty() && !is.deprecation.is_empty() {
            self.note(Class::Documentation, property, "deprecated", is.deprecation.clone());
        }
        if was.text != is.text || (!was.deprecation.is_empty() && was.deprecation != is.deprecation)
        {
            self.note(Class::Documentation, property, "description", String::new());
        }
    }

    fn bodies(&mut self, was: &Body, is: &Body, written: bool, read: bool) {
        match (was, is) {
            (Body::Object { properties: old, .. }, Body::Object { properties: new, .. }) => {
                self.properties(&[Side { name: "", old, new, written, read }]);
            }
            (Body::Enum { choices: old, .. }, Body::Enum { choices: new, .. }) => {
                let [old, new] =
                    [old, new].map(|all| all.iter().map(|it| (it.value.to_string(), it)).collect());
                for (value, pair) in pairs(&old, &new) {
                    match pair {
                        (Some(was), Some(is)) => self.docs(None, &was.doc, &is.doc),
                        (Some(_), None) => {
                            self.note(Class::Breaking, None, "value-removed", value.into())
                        }
                        _ => self.note(Class::Additive, None, "value-added", value.into()),
                    }
                }
            }
            _ => {
                self.note(Class::Breaking, None, "retyped", "between an object and an enum".into())
            }
        }
    }

    fn properties(&mut self, sides: &[Side<'_>]) {
        let mut found: BTreeMap<_, (Class, Vec<&str>)> = BTreeMap::new();
        for side in sides {
            for (name, pair) in by_name(side.old, side.new) {
                if let (Some(was), Some(is)) = pair {
                    self.docs(Some(name), &was.doc, &is.doc);
                }
                for (class, kind, detail) in compare(side, pair) {
                    let entry = found.entry((name, kind, detail)).or_insert((class, Vec::new()));
                    entry.0 = entry.0.min(class);
                    entry.1.push(side.name);
                }
            }
        }
        // The output of a new required input is no news of its own.
        let demanded: BTreeSet<_> =
            found.keys().filter(|it| it.1 == "newly-required").map(|it| it.0).collect();
        for ((name, kind, detail), (class, places)) in found {
            let detail = match places[..] {
                _ if kind == "added" && demanded.contains(name) => continue,
                [place] if detail.is_empty() && !place.is_empty() => format!("as an {place}"),
                _ => detail,
            };
            self.note(class, Some(name), kind, detail);
        }
    }
}

fn compare(
    side: &Side<'_>,
    pair: (Option<&Property>, Option<&Property>),
) -> Vec<(Class, &'static str, String)> {
    use Class::{Additive, Breaking};
    let (was, is) = match pair {
        (Some(was), Some(is)) => (was, is),
        (Some(_), None) => return vec![(Breaking, "removed", String::new())],
        (None, Some(is)) if side.written && is.required => {
            return vec![(Breaking, "newly-required", String::new())];
        }
        (None, _) => return vec![(Additive, "added", String::new())],
    };
    let replaces = |it: &Property| it.sdk_replaces || it.provider_replaces;
    let given =
        |it: &'_ Property| (it.constant.clone(), it.default.clone(), it.environment.clone());
    let flags = [
        (side.written && !was.required && is.required, Breaking, "newly-required"),
        (side.written && was.required && !is.required, Additive, "no-longer-required"),
        (side.read && was.always_present && !is.always_present, Breaking, "may-be-absent"),
        (side.read && !was.always_present && is.always_present, Additive, "always-present"),
        (!replaces(was) && replaces(is), Breaking, "forces-replacement"),
        (replaces(was) && !replaces(is), Additive, "no-longer-forces-replacement"),
        (!was.secret && is.secret, Additive, "newly-secret"),
        (was.secret && !is.secret, Breaking, "no-longer-secret"),
        (side.written && !was.required && given(was) != given(is), Breaking, "default-changed"),
    ];
    let mut found: Vec<_> = flags
        .into_iter()
        .filter(|it| it.0)
        .map(|(_, class, kind)| (class, kind, String::new()))
        .collect();
    if was.kind != is.kind {
        let is_safe = (!side.written || fits(&was.kind, &is.kind))
            && (!side.read || fits(&is.kind, &was.kind));
        found.push((
            if is_safe { Additive } else { Breaking },
            "retyped",
            format!("from {} to {}", was.kind, is.kind),
        ));
    }
    found
}
