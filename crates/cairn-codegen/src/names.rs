//! Identifiers: valid in their language, and different within their scope.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::Package;
use crate::package::{Name, Property};

/// Only ASCII letters, digits and underscores, with a letter first and no underscore at the end.
/// So no name is private, and generated code may use those that are.
fn legal(name: &str, initial: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name: String = name.trim_matches('_').chars().take(200).collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name
    } else {
        [initial, &name].concat()
    }
}

pub(crate) fn upper_first(name: &str) -> String {
    let mut name = legal(name, "N");
    name[..1].make_ascii_uppercase();
    name
}

pub(crate) fn lower_first(name: &str) -> String {
    let mut name = legal(name, "n");
    name[..1].make_ascii_lowercase();
    name
}

pub(crate) fn pascal(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let capitalize = |word: &str| word[..1].to_uppercase() + &word[1..];
    upper_first(&words.map(capitalize).collect::<String>())
}

/// As in Pulumi's Python SDKs, where an acronym keeps a following `s` or digit: `podIPs` is
/// `pod_ips`, and `TLSConfig` is `tls_config`.
pub(crate) fn snake(name: &str) -> String {
    let letters = legal(name, "n").into_bytes();
    let mut result = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let ends_acronym = |next: &u8| next.is_ascii_lowercase() && *next != b's';
        let starts_word = letter.is_ascii_uppercase()
            && at > 0
            && (!letters[at - 1].is_ascii_uppercase()
                || letters.get(at + 1).is_some_and(ends_acronym));
        if starts_word && !result.ends_with('_') {
            result.push('_');
        }
        result.push(letter.to_ascii_lowercase().into());
    }
    result
}

/// The names in use in one place.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Lists of words, separated by spaces.
    reserved: Vec<&'static str>,
    taken: HashSet<String>,
    /// For files, since some disks do not tell the cases apart.
    ignores_case: bool,
}

impl Scope {
    pub(crate) fn new(reserved: &[&'static str]) -> Self {
        Self { reserved: reserved.into(), ..Self::default() }
    }

    pub(crate) fn of_files(reserved: &[&'static str]) -> Self {
        Self { ignores_case: true, ..Self::new(reserved) }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        let name = if self.ignores_case { &name.to_lowercase() } else { name };
        self.taken.contains(name)
            || self.reserved.iter().any(|words| words.split(' ').any(|word| word == name))
    }

    /// The name itself if it is free, else with an underscore, else with a number too.
    pub(crate) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        for attempt in 1.. {
            if !self.has(&name) {
                break;
            }
            name = if attempt == 1 { format!("{wanted}_") } else { format!("{wanted}_{attempt}") };
        }
        self.taken.insert(if self.ignores_case { name.to_lowercase() } else { name.clone() });
        name
    }
}

/// Each property with its name in snake case.
pub(crate) fn snake_names<'a>(
    properties: impl IntoIterator<Item = &'a Property>,
    reserved: &[&'static str],
) -> Vec<(String, &'a Property)> {
    let mut scope = Scope::new(reserved);
    properties.into_iter().map(|it| (scope.claim(&snake(&it.name)), it)).collect()
}

/// The tokens of a module's members, and the names of the modules directly in it.
#[derive(Default)]
pub(crate) struct Module<'a> {
    pub children: Vec<String>,
    pub resources: Vec<&'a str>,
    pub functions: Vec<&'a str>,
    pub types: Vec<&'a str>,
}

/// The tree of modules, by their paths of identifiers.
pub(crate) struct Modules<'a> {
    pub all: BTreeMap<Vec<String>, Module<'a>>,
    paths: HashMap<&'a [String], Vec<String>>,
}

impl<'a> Modules<'a> {
    /// Modules whose names come out alike become one.
    pub(crate) fn new(package: &'a Package, reserved: &[&'static str]) -> Self {
        let root = (Vec::new(), Module::default());
        let mut modules = Self { all: [root].into(), paths: HashMap::new() };
        let reserved = Scope::new(reserved);
        // The provider comes first, so that it keeps its name.
        let mut resources: Vec<_> = package.resources.iter().collect();
        resources.sort_by_key(|(_, it)| it.form != crate::package::Form::Provider);
        for (token, resource) in resources {
            modules.add(&resource.name, &reserved).resources.push(token);
        }
        for (token, function) in &package.functions {
            modules.add(&function.name, &reserved).functions.push(token);
        }
        for (token, named) in &package.types {
            modules.add(&named.name, &reserved).types.push(token);
        }
        modules
    }

    fn add(&mut self, name: &'a Name, reserved: &Scope) -> &mut Module<'a> {
        let identifier = |part: &String| reserved.clone().claim(&legal(part, "n").to_lowercase());
        let path = self.paths.entry(&name.module);
        let path = path.or_insert_with(|| name.module.iter().map(identifier).collect()).clone();
        self.ensure(&path)
    }

    pub(crate) fn ensure(&mut self, path: &[String]) -> &mut Module<'a> {
        if let Some((last, parent)) = path.split_last().filter(|_| !self.all.contains_key(path)) {
            let siblings = &mut self.ensure(parent).children;
            siblings.insert(siblings.partition_point(|it| it < last), last.clone());
        }
        self.all.entry(path.into()).or_default()
    }

    /// Such as `compute.v1.` for `separator` `.`; empty at the root.
    pub(crate) fn prefix(&self, name: &Name, separator: &str) -> String {
        joined(&self.paths[&name.module[..]], separator)
    }
}

pub(crate) fn joined(path: &[String], separator: &str) -> String {
    path.iter().flat_map(|part| [part, separator]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snake_case_is_that_of_pulumis_python_sdks() {
        let names =
            ["podIPs", "TLSConfig", "ipv6Address", "sha256Hash", "podCIDR", "$ref", "3d", ""];
        let expected = "pod_ips tls_config ipv6_address sha256_hash pod_cidr ref n3d n";
        assert_eq!(names.map(snake).join(" "), expected);
    }
}
