//! The real binary, against the published SDKs, a real plugin and real Pulumi.

#![cfg(test)]

mod bad_input;
mod config;
mod display;
mod examples;
mod interruption;
mod limits;
mod plugins;
mod pulumi;
mod runtimes;
mod sandbox;
mod stacks;
mod yaml;
