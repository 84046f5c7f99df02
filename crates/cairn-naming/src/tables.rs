//! Where the published SDKs depart from the rules. `tables/README.md` describes the files.

use std::collections::HashMap;

use crate::properties::Choice;

#[derive(Debug)]
pub(crate) struct Package {
    name: &'static str,
    source: &'static str,
    /// What the names of the Terraform types start with, before an underscore.
    pub prefix: &'static str,
    types: &'static str,
    fields: &'static str,
}

const PACKAGES: &[Package] = &[
    Package {
        name: "aws",
        source: "hashicorp/aws",
        prefix: "aws",
        types: include_str!("../tables/aws-types.txt"),
        fields: include_str!("../tables/aws-fields.txt"),
    },
    Package {
        name: "gcp",
        source: "hashicorp/google",
        prefix: "google",
        types: include_str!("../tables/gcp-types.txt"),
        fields: include_str!("../tables/gcp-fields.txt"),
    },
    Package {
        name: "openstack",
        source: "terraform-provider-openstack/openstack",
        prefix: "openstack",
        types: include_str!("../tables/openstack-types.txt"),
        fields: include_str!("../tables/openstack-fields.txt"),
    },
    Package {
        name: "postgresql",
        source: "cyrilgdn/postgresql",
        prefix: "postgresql",
        types: "index/* *\nindex/DefaultPrivileg default_privileges",
        fields: "",
    },
    Package {
        name: "random",
        source: "hashicorp/random",
        prefix: "random",
        types: "index/Random* *",
        fields: "",
    },
    Package {
        name: "tls",
        source: "hashicorp/tls",
        prefix: "tls",
        types: "index/* *",
        fields: include_str!("../tables/tls-fields.txt"),
    },
];

/// The `namespace/name` of the Terraform provider behind a published SDK.
pub fn terraform_source(package: &str) -> Option<&'static str> {
    Package::named(package).map(|package| package.source)
}

impl Package {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        PACKAGES.iter().find(|package| package.name == name)
    }

    pub(crate) fn renames(&self) -> Vec<Rename> {
        let rename = |(pattern, targets): (&'static str, &'static str)| {
            let (module, name) = pattern.split_once('/')?;
            let stem = name.strip_suffix('*');
            Some(Rename { module, name: stem.unwrap_or(name), is_stem: stem.is_some(), targets })
        };
        rows(self.types).filter_map(rename).collect()
    }

    /// The modules whose names are several words of a type.
    pub(crate) fn long_modules(&self) -> Vec<&'static str> {
        let lines = rows(self.types).filter(|(first, _)| *first == "modules");
        lines.flat_map(|(_, modules)| modules.split_whitespace()).collect()
    }

    pub(crate) fn fields(&self) -> FieldTable {
        let mut table: HashMap<_, Vec<_>> = HashMap::new();
        for (owner, entries) in rows(self.fields) {
            table.entry(owner).or_default().push(entries);
        }
        FieldTable(table)
    }
}

/// Each line as its first word and the rest.
fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

/// One token, or all of a module's tokens that start alike, and the types that they stand for.
#[derive(Debug)]
pub(crate) struct Rename {
    pub module: &'static str,
    pub name: &'static str,
    pub is_stem: bool,
    targets: &'static str,
}

impl Rename {
    /// Types without the provider's prefix or, for a stem, how they start.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &'static str> {
        self.targets.split_whitespace().map(|target| target.trim_end_matches('*'))
    }
}

/// The unparsed entries of each owner: a run looks at few of them.
#[derive(Debug, Default)]
pub(crate) struct FieldTable(HashMap<&'static str, Vec<&'static str>>);

impl FieldTable {
    /// The entries of these owners, in their order.
    pub(crate) fn entries<'a>(&self, owners: impl Iterator<Item = &'a str>) -> Vec<Entry> {
        let lines = owners.filter_map(|owner| self.0.get(owner)).flatten();
        lines.flat_map(|line| line.split_whitespace()).map(Entry::parse).collect()
    }
}

/// A correction to the fields at one path.
#[derive(Debug)]
pub(crate) struct Entry {
    path: &'static str,
    name: Option<&'static str>,
    single: Option<bool>,
}

impl Entry {
    fn parse(text: &'static str) -> Self {
        let (text, name) = text.split_once('=').map_or((text, None), |(at, to)| (at, Some(to)));
        let (path, single) = match (text.strip_suffix('!'), text.strip_suffix("[]")) {
            (Some(path), _) => (path, Some(true)),
            (_, Some(path)) => (path, Some(false)),
            _ => (text, None),
        };
        Self { path, name, single }
    }

    /// Corrects the field at a dotted path, if this entry is about it.
    pub(crate) fn apply(&self, path: &str, is_list_block: bool, choice: &mut Choice) {
        let applies = match self.path.strip_prefix("*.") {
            _ if self.path == "*" => is_list_block,
            Some(end) => {
                path.strip_suffix(end).is_some_and(|to| to.is_empty() || to.ends_with('.'))
            }
            None => path == self.path,
        };
        if applies {
            choice.name = self.name.map(str::to_owned).or(choice.name.take());
            choice.single = self.single.or(choice.single);
        }
    }
}
