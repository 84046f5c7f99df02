//! A real server on loopback, which ends with its test.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::{Sandbox, wait_until};

/// Below the range that the kernel hands out, so no other test is given it before the server binds.
pub(super) fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset = (std::process::id() * 16 + TRIED.fetch_add(1, Ordering::Relaxed)) % 12_000;
        let port = 20_000 + u16::try_from(offset).unwrap();
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub(super) struct Server {
    process: Child,
    stop: Signal,
}

impl Server {
    /// Returns once `is_ready` holds. Dropping the server sends it `stop`.
    pub(super) fn start(
        sandbox: &Sandbox,
        name: &str,
        command: &mut Command,
        stop: Signal,
        mut is_ready: impl FnMut() -> bool,
    ) -> Self {
        let log = sandbox.outside(&format!("cloud/{name}.log"));
        let file = File::create(&log).unwrap();
        let process = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let mut server = Self { process, stop };
        wait_until(&format!("{name} is ready"), || {
            let status = server.process.try_wait().unwrap();
            assert!(status.is_none(), "{name} ended:\n{}", fs::read_to_string(&log).unwrap());
            is_ready()
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            let _ = kill(Pid::from_raw(self.process.id().cast_signed()), self.stop);
            let _ = self.process.wait();
        }
    }
}

pub(super) fn is_listening(port: u16) -> bool {
    std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
}
