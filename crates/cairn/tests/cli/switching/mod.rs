//! What a team needs around its stacks, and what previews tell.

mod automation;
mod downloads;
mod inspection;
mod install;
mod plans;
mod reports;
mod review;
