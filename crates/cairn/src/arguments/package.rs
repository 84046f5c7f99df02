//! `package` and `new`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum PackageCommand {
    /// Add a package to the project, with an SDK in the project's language
    Add {
        #[command(flatten)]
        source: PackageSource,
    },
    /// Print a package's Pulumi schema
    GetSchema {
        #[command(flatten)]
        source: PackageSource,
    },
    /// Generate a typed SDK
    GenSdk {
        #[command(flatten)]
        source: PackageSource,
        /// All three if left out
        #[arg(long, value_delimiter = ',')]
        language: Vec<SdkLanguage>,
        /// Each SDK goes to FOLDER/LANGUAGE
        #[arg(long, short, default_value = "sdk", value_name = "FOLDER")]
        out: PathBuf,
        /// Generate plain TypeScript models of Kubernetes types instead
        #[arg(long)]
        models: bool,
    },
    /// Compare two versions, and exit with 1 if a change is breaking. With --stack, list what it touches
    Diff {
        /// A source; quote it if it has parameters
        old: String,
        new: String,
        /// Print JSON
        #[arg(long, short)]
        json: bool,
    },
}

#[derive(Args)]
pub(crate) struct PackageSource {
    /// NAME[@VERSION], `terraform-provider`, `cluster`, or the path of a plugin, a schema, OpenAPI or CRDs
    pub source: String,
    /// For `terraform-provider`: NAMESPACE/NAME [VERSION] or ./PATH. For `cluster`: a context. For files: more files
    parameters: Vec<String>,
    /// Keep only what matches, such as `compute.Instance*`, and the types that it needs
    #[arg(long, value_name = "PATTERN")]
    pub only: Vec<String>,
    /// Give a Terraform provider's package another name
    #[arg(long, value_name = "NAME")]
    provider_name: Option<String>,
    /// Offer only these Terraform types
    #[arg(long, value_name = "TYPES")]
    include: Vec<String>,
    /// Leave out these Terraform types
    #[arg(long, value_name = "TYPES")]
    exclude: Vec<String>,
}

impl PackageSource {
    /// With the flags that are the plugin's own.
    pub(crate) fn parameters(&self) -> Vec<String> {
        let flags = (self.provider_name.iter().map(|it| ("--provider-name", it)))
            .chain(self.include.iter().map(|it| ("--include", it)))
            .chain(self.exclude.iter().map(|it| ("--exclude", it)));
        let flags = flags.flat_map(|(flag, value)| [flag.to_owned(), value.clone()]);
        self.parameters.iter().cloned().chain(flags).collect()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum SdkLanguage {
    #[value(aliases = ["typescript", "javascript"])]
    Nodejs,
    Python,
    Rust,
}

#[derive(Args)]
pub(crate) struct NewProject {
    pub template: Template,
    /// The project's name; by default that of its folder
    #[arg(long, short)]
    pub name: Option<String>,
    /// Where to put it; by default here
    #[arg(long, value_name = "FOLDER")]
    pub dir: Option<PathBuf>,
    /// Nothing is asked in any case.
    #[arg(long, short, hide = true)]
    yes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Template {
    Rust,
    Typescript,
    Python,
    Yaml,
}
