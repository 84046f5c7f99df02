//! The two conversations of a deployment, in model types: the engine with a [`Provider`], and a
//! program with the engine's [`Monitor`].

mod monitor;
mod provider;

pub use async_trait::async_trait;
pub use monitor::{
    Alias, AliasParent, Goal, Invocation, InvocationResult, Logger, Monitor, MonitorError, Outcome,
    PluginChoice, ProgramError, ProgramInfo, Registered, ResourceOptions, parse_timeout,
};
pub use provider::{
    CheckFailure, CheckRequest, Checked, ConfigureRequest, CreateRequest, DeleteRequest,
    DiffRequest, InvokeRequest, Invoked, Object, Provider, ProviderError, ReadRequest,
    UpdateRequest,
};
