//! What every command starts from: the workspace, the chosen stack, and whether it may ask.

use std::cell::OnceCell;

use cairn_stack::{Environment, Stack, Workspace};
use cairn_state::StackName;

use crate::arguments::{Global, Yes};
use crate::failure::{Exit, Failure, Result};
use crate::{environment, terminal};

pub(crate) struct Context {
    pub global: Global,
    pub environment: Environment,
    pub interactive: bool,
    workspace: OnceCell<Workspace>,
}

impl Context {
    pub(crate) fn new(global: Global) -> Result<Self> {
        if let Some(folder) = &global.cwd {
            std::env::set_current_dir(folder).map_err(|error| {
                Failure::new(
                    Exit::Usage,
                    format!("cannot change to {}: {error}", folder.display()),
                    "check --cwd",
                )
            })?;
        }
        let interactive = !global.non_interactive && terminal::is_attended();
        Ok(Self {
            environment: environment::read(interactive, global.lock_timeout.unwrap_or_default())?,
            global,
            interactive,
            workspace: OnceCell::new(),
        })
    }

    pub(crate) fn workspace(&self) -> Result<&Workspace> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(workspace);
        }
        let workspace = Workspace::open(self.environment.clone())?;
        Ok(self.workspace.get_or_init(|| workspace))
    }

    /// The stack that an argument or the environment names.
    pub(crate) fn named(&self, argument: Option<String>) -> Result<Option<StackName>> {
        let flag = self.global.stack.clone().filter(|name| !name.is_empty());
        if argument.is_some() && flag.is_some() && argument != flag {
            return Err(Failure::new(
                Exit::Usage,
                "two different stacks are named",
                "give either --stack or the name",
            ));
        }
        let name = argument.or(flag).or_else(|| environment::variable("PULUMI_STACK"));
        let workspace = self.workspace()?;
        if name.as_ref().is_none_or(|name| !name.contains('/')) {
            workspace.project()?;
        }
        Ok(name.map(|name| workspace.parse_name(&name)).transpose()?)
    }

    /// The named stack, or else the selected one.
    pub(crate) fn stack(&self, argument: Option<String>) -> Result<Stack> {
        let workspace = self.workspace()?;
        let name = match self.named(argument)? {
            Some(name) => name,
            None => workspace.selected()?.ok_or_else(|| {
                Failure::new(
                    Exit::NoStack,
                    "no stack is selected",
                    "choose one with `cairn stack select`, or create one with `cairn stack init`",
                )
            })?,
        };
        Ok(workspace.stack(&name, self.global.config_file.as_deref())?)
    }

    pub(crate) fn create_stack(
        &self,
        name: &StackName,
        select: bool,
        key_service: Option<&str>,
    ) -> Result<Stack> {
        let workspace = self.workspace()?;
        let stack = workspace.create(
            name,
            self.interactive || environment::has_passphrase(),
            key_service,
        )?;
        if select && workspace.project_name() == Some(name.project()) {
            workspace.select(Some(name))?;
        }
        terminal::tell(&format!("Created stack '{}'", self.short(name)));
        Ok(stack)
    }

    /// The name as it would be typed here.
    pub(crate) fn short(&self, name: &StackName) -> String {
        let is_own = self.workspace.get().and_then(Workspace::project_name) == Some(name.project());
        if is_own && !self.global.fully_qualify_stack_names {
            name.stack().into()
        } else {
            name.to_string()
        }
    }

    /// Whether the user has already agreed. Fails if they have not and cannot be asked.
    pub(crate) fn has_consent(&self, yes: Yes) -> Result<bool> {
        let agreed = yes.yes || environment::is_on("PULUMI_SKIP_CONFIRMATIONS");
        if !agreed && !self.interactive {
            return Err(Failure::new(
                Exit::Usage,
                "this needs confirmation, and there is no terminal to ask at",
                "pass --yes",
            ));
        }
        Ok(agreed)
    }

    /// Has the user type `word` to go ahead.
    pub(crate) fn confirm(&self, yes: Yes, consequence: &str, word: &str) -> Result {
        if self.has_consent(yes)?
            || terminal::ask(&format!("{consequence} Type `{word}` to go ahead:")).as_deref()
                == Some(word)
        {
            return Ok(());
        }
        Err(declined())
    }
}

pub(crate) fn declined() -> Failure {
    terminal::tell("Nothing was changed.");
    Failure::shown(Exit::Cancelled)
}
