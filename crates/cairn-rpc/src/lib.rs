//! `pulumirpc` on the wire. A handler decodes, delegates and encodes.

mod engine_service;
mod goal;
mod monitor_service;
mod provider_client;
mod server;
mod status;
mod values;
mod wire;

#[allow(clippy::all, unreachable_pub, unused)]
mod proto {
    tonic::include_proto!("pulumirpc");
}

pub use provider_client::RemoteProvider;
pub use server::Server;

/// The protocol as Cairn speaks it: an encoded `google.protobuf.FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Error text, and the whole state of a half-made resource, travel in headers.
const MAX_HEADER_BYTES: u32 = 64 << 20;
