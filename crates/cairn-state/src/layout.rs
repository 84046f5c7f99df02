//! Names of stacks, and where each of a stack's files lies.

use std::fmt;
use std::path::{Path, PathBuf};

use cairn_model::Diagnostic;

/// The one organization of a self-managed store.
pub const ORGANIZATION: &str = "organization";

/// Both parts are safe as file names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackName {
    project: String,
    stack: String,
}

impl StackName {
    /// Reads `STACK`, `organization/STACK` or `organization/PROJECT/STACK`.
    pub fn parse(text: &str, current_project: Option<&str>) -> Result<Self, Diagnostic> {
        let invalid =
            |cause: &str| Diagnostic::error(format!("`{text}` is not a stack name: {cause}"));
        let full = format!("write it as {ORGANIZATION}/PROJECT/STACK");
        let (project, stack) = match text.split('/').collect::<Vec<_>>()[..] {
            [stack] | [ORGANIZATION, stack] => (current_project, stack),
            [ORGANIZATION, project, stack] => (Some(project), stack),
            _ => return Err(invalid("this store has one organization").help(full)),
        };
        let project = project.ok_or_else(|| invalid("there is no project here").help(full))?;
        Self::new(project, stack).ok_or_else(|| {
            invalid("it has other characters or is too long")
                .help("use up to 100 letters, digits, hyphens, underscores and periods")
        })
    }

    pub(crate) fn new(project: &str, stack: &str) -> Option<Self> {
        let is_valid = |name: &str| {
            (1..=100).contains(&name.len())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && !matches!(name, "." | "..")
        };
        (is_valid(project) && is_valid(stack))
            .then(|| Self { project: project.into(), stack: stack.into() })
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn stack(&self) -> &str {
        &self.stack
    }
}

impl fmt::Display for StackName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ORGANIZATION}/{}/{}", self.project, self.stack)
    }
}

#[derive(Clone)]
pub(crate) struct Paths {
    pub checkpoint: PathBuf,
    pub backup: PathBuf,
    pub history: PathBuf,
    pub locks: PathBuf,
    pub journal: PathBuf,
    /// Locked through the kernel by the Cairn process that holds the stack.
    pub guard: PathBuf,
    /// Space set aside for the results of running steps, should the disk fill up.
    pub reserve: PathBuf,
}

impl Paths {
    pub(crate) fn new(root: &Path, name: &StackName) -> Self {
        let StackName { project, stack } = name;
        let own = |extension| root.join(format!("journals/{project}/{stack}.{extension}"));
        Self {
            checkpoint: root.join(format!("stacks/{project}/{stack}.json")),
            backup: root.join(format!("stacks/{project}/{stack}.json.bak")),
            history: root.join(format!("history/{project}/{stack}")),
            locks: root.join(format!("locks/{name}")),
            journal: own("journal"),
            guard: own("guard"),
            reserve: own("reserve"),
        }
    }
}
