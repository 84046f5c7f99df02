//! Names as the published SDKs have them.
//!
//! A token's module and name spell its Terraform type, apart from case and underscores; failing
//! that, they spell it without a final `_vN`. Tables cover the rest. Nothing is matched by
//! resemblance, which picks a wrong type whenever the binary lacks the right one.

use std::collections::HashMap;

use cairn_model::Diagnostic;

use crate::help::type_help;
use crate::properties::{Choice, Rank};
use crate::tables::{FieldTable, Package, Rename};
use crate::words::{folded, pascal, shared_prefix, token};
use crate::{ByKind, Field, Kind, Overrides, Shape};

#[derive(Debug)]
pub(crate) struct Published {
    package: String,
    /// With its underscore.
    prefix: String,
    types: ByKind<Types>,
    renames: Vec<Rename>,
    long_modules: Vec<&'static str>,
    fields: FieldTable,
    overrides: Overrides,
}

/// The types of one kind, by how a token would spell them.
#[derive(Debug)]
struct Types {
    sorted: Vec<String>,
    whole: HashMap<String, Vec<usize>>,
    unversioned: HashMap<String, Vec<usize>>,
}

impl Published {
    pub(crate) fn new(
        package: &str,
        resources: Vec<String>,
        data_sources: Vec<String>,
        overrides: Overrides,
    ) -> Self {
        let known = Package::named(package);
        let prefix = known.map(|known| known.prefix);
        let prefix = prefix.or_else(|| shared_prefix(resources.iter().chain(&data_sources)));
        let prefix = format!("{}_", prefix.unwrap_or(package));
        Self {
            package: package.to_owned(),
            types: ByKind {
                resources: Types::new(&prefix, resources),
                data_sources: Types::new(&prefix, data_sources),
            },
            prefix,
            renames: known.map(Package::renames).unwrap_or_default(),
            long_modules: known.map(Package::long_modules).unwrap_or_default(),
            fields: known.map(Package::fields).unwrap_or_default(),
            overrides,
        }
    }

    pub(crate) fn type_of(&self, kind: Kind, token: &str) -> Result<&str, Diagnostic> {
        let (types, noun) = (&self.types[kind], kind.noun());
        let refuse = |message| Diagnostic::error(message).help(type_help(&self.package, token));
        let absent = |name: &str| {
            format!("`{token}` stands for the {noun} `{name}`, which the Terraform provider lacks")
        };
        if let Some(name) = self.overrides.types.get(token) {
            return types.get(name).ok_or_else(|| {
                let package = &self.package;
                Diagnostic::error(absent(name)).help(format!(
                    "correct the entry under `providers.{package}.types` in Cairn.yaml, or choose \
                     a version of the provider that has this type"
                ))
            });
        }
        let unmapped = || refuse(format!("`{token}` matches no {noun} of the Terraform provider"));
        let (module, member) = self.split(token).ok_or_else(unmapped)?;
        let name = match (kind, member.strip_prefix("get")) {
            (Kind::Resource, None) => member,
            (Kind::DataSource, Some(name)) => name,
            _ => return Err(unmapped()),
        };
        if let Some(target) = self.exception(module, member).or(self.exception(module, name)) {
            let name = format!("{}{target}", self.prefix);
            return types.get(&name).ok_or_else(|| refuse(absent(&name)));
        }
        match types.spelled(&self.spellings(module, name))[..] {
            [] => Err(unmapped()),
            [only] => Ok(only),
            ref all => {
                Err(refuse(format!("`{token}` matches more than one {noun}: {}", all.join(", "))))
            }
        }
    }

    /// The module and the member that a token of this package names.
    fn split<'a>(&self, token: &'a str) -> Option<(&'a str, &'a str)> {
        let (path, member) =
            token.strip_prefix(&self.package)?.strip_prefix(':')?.split_once(':')?;
        Some((path.split_once('/').map_or(path, |(module, _)| module), member))
    }

    fn renames_in(&self, module: &str) -> impl Iterator<Item = &Rename> {
        self.renames.iter().filter(move |rename| rename.module.eq_ignore_ascii_case(module))
    }

    fn exception(&self, module: &str, name: &str) -> Option<&'static str> {
        let is_it = |rename: &&Rename| !rename.is_stem && rename.name == name;
        self.renames_in(module).find(is_it)?.targets().next()
    }

    /// The folded names that a member's type may have. The longest stem that fits decides.
    fn spellings(&self, module: &str, name: &str) -> Vec<String> {
        let name = folded(name);
        let stems = self.renames_in(module).filter(|rename| rename.is_stem);
        let fitting = stems.filter_map(|stem| Some((stem, name.strip_prefix(&folded(stem.name))?)));
        match fitting.min_by_key(|(_, rest)| rest.len()) {
            Some((stem, rest)) => stem.targets().map(|target| folded(target) + rest).collect(),
            None if module == "index" => vec![name],
            None => vec![folded(module) + &name],
        }
    }

    pub(crate) fn token_of(&self, kind: Kind, terraform_type: &str) -> Option<String> {
        let maps_back = |token: &String| self.type_of(kind, token).ok() == Some(terraform_type);
        // An override does not say its kind, and a resource and a data source may share a type.
        let of_kind = |token: &&String| token.contains(":get") == (kind == Kind::DataSource);
        let overridden = self.overrides.types.iter().filter(|(_, name)| *name == terraform_type);
        let guesses = self.guesses(unprefixed(&self.prefix, terraform_type));
        let tokens = guesses.into_iter().map(|(module, name)| match kind {
            Kind::DataSource if !name.starts_with("get") => {
                token(&self.package, &module, &format!("get{name}"))
            }
            _ => token(&self.package, &module, &name),
        });
        overridden.map(|(token, _)| token).filter(of_kind).cloned().chain(tokens).find(maps_back)
    }

    /// Modules and names that an SDK may have given a type, the likeliest first.
    fn guesses(&self, name: &str) -> Vec<(String, String)> {
        let exceptions = self.renames.iter().filter(|rename| !rename.is_stem);
        let mut guesses: Vec<(String, String)> = exceptions
            .filter(|rename| rename.targets().any(|target| target == name))
            .map(|rename| (rename.module.to_owned(), rename.name.to_owned()))
            .collect();
        // OpenStack's types all carry a version, which most of its tokens leave out.
        let short = unversioned(name).filter(|_| self.package == "openstack");
        for name in short.into_iter().chain([name]) {
            let stems = self.renames.iter().filter(|rename| rename.is_stem);
            let mut fitting: Vec<(&Rename, &str)> = stems
                .flat_map(|stem| stem.targets().map(move |target| (stem, target)))
                .filter_map(|(stem, target)| Some((stem, name.strip_prefix(target)?)))
                .filter(|(stem, rest)| !stem.name.is_empty() || !rest.is_empty())
                .collect();
            fitting.sort_by_key(|(_, rest)| rest.len());
            // A stem that fits every type says less than the type's own first word.
            let (particular, general): (Vec<_>, Vec<_>) = fitting
                .into_iter()
                .partition(|(stem, rest)| rest.len() < name.len() || stem.module == "index");
            let reverse = |(stem, rest): (&Rename, &str)| {
                (stem.module.to_owned(), format!("{}{}", stem.name, pascal(rest)))
            };
            guesses.extend(particular.into_iter().map(reverse));
            guesses.extend(
                self.split_module(name).map(|(module, rest)| (folded(module), pascal(rest))),
            );
            guesses.extend(general.into_iter().map(reverse));
            guesses.push(("index".to_owned(), pascal(name)));
        }
        guesses
    }

    fn split_module<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        let split =
            |module: &&'a str| Some((*module, name.strip_prefix(module)?.strip_prefix('_')?));
        self.long_modules.iter().filter_map(split).max().or(name.split_once('_'))
    }

    /// Applies the tables and then the overrides. Without a type, the fields are settings.
    pub(crate) fn choices(
        &self,
        of_type: Option<(Kind, &str)>,
        token: Option<&str>,
        path: &[&str],
        fields: &[Field<'_>],
    ) -> Vec<Choice> {
        let root = of_type.map_or("provider", |(_, name)| name);
        let is_data = matches!(of_type, Some((Kind::DataSource, _)));
        let by_type = [if is_data { "data." } else { "" }, unprefixed(&self.prefix, root)].concat();
        let by_token = token.and_then(|token| self.split(token));
        let by_token = by_token.map(|(module, member)| format!("{module}/{member}"));
        let entries = self.fields.entries(["*", &by_type].into_iter().chain(by_token.as_deref()));
        let is_resource = path.is_empty() && matches!(of_type, Some((Kind::Resource, _)));
        let choice = |field: &Field<'_>| {
            let path = [path, &[field.name]].concat().join(".");
            let mut choice = Choice::default();
            for entry in &entries {
                entry.apply(&path, field.is_block && field.shape == Shape::List, &mut choice);
            }
            if let Some(wanted) = self.overrides.fields.get(&format!("{root}.{path}")) {
                if wanted.name.is_some() {
                    choice.name.clone_from(&wanted.name);
                    choice.rank = Rank::NamedByUser;
                }
                choice.single = wanted.single.or(choice.single);
            }
            if is_resource && field.name == "id" && choice.name.is_none() {
                choice.rank = Rank::ResourceId;
            }
            choice
        };
        fields.iter().map(choice).collect()
    }
}

impl Types {
    fn new(prefix: &str, mut sorted: Vec<String>) -> Self {
        sorted.sort_unstable();
        sorted.dedup();
        let mut whole: HashMap<_, Vec<_>> = HashMap::with_capacity(sorted.len());
        let mut short: HashMap<_, Vec<_>> = HashMap::new();
        for (at, name) in sorted.iter().enumerate() {
            let name = unprefixed(prefix, name);
            whole.entry(folded(name)).or_default().push(at);
            if let Some(name) = unversioned(name) {
                short.entry(folded(name)).or_default().push(at);
            }
        }
        Self { sorted, whole, unversioned: short }
    }

    fn get(&self, name: &str) -> Option<&str> {
        let at = self.sorted.binary_search_by(|other| other.as_str().cmp(name)).ok()?;
        Some(&self.sorted[at])
    }

    /// The types with one of these spellings or, if there are none, those that add a version.
    fn spelled(&self, spellings: &[String]) -> Vec<&str> {
        let among = |index: &HashMap<String, Vec<usize>>| -> Vec<&str> {
            let found = spellings.iter().filter_map(|spelling| index.get(spelling)).flatten();
            found.map(|&at| self.sorted[at].as_str()).collect()
        };
        let whole = among(&self.whole);
        if whole.is_empty() { among(&self.unversioned) } else { whole }
    }
}

fn unprefixed<'a>(prefix: &str, terraform_type: &'a str) -> &'a str {
    terraform_type.strip_prefix(prefix).unwrap_or(terraform_type)
}

/// What precedes a final `_vN`.
fn unversioned(name: &str) -> Option<&str> {
    let (stem, version) = name.rsplit_once("_v")?;
    (!version.is_empty() && version.bytes().all(|digit| digit.is_ascii_digit())).then_some(stem)
}
