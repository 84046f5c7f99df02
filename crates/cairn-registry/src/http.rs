//! GET with redirects, retries and limits. Messages name only the host, because the rest of a
//! download's URL may be a credential.

use std::error::Error;
use std::io::{self, Read, Seek};
use std::net::IpAddr;
use std::time::Duration;

use cairn_model::Diagnostic;
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url, header, redirect};

use crate::progress::Meter;
use crate::{Result, file_error};

const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const MAX_ARCHIVE_BYTES: u64 = 4 << 30;
const MAX_REDIRECTS: usize = 10;
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// For each wait, not for a whole download.
const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Http {
    /// Only a registry on loopback may send us to plain HTTP, and only on loopback.
    allows_plain: bool,
    /// A host that the user named with `http://`.
    plain_host: Option<String>,
    /// An `Authorization` header, and the one origin that gets it.
    credential: Option<(String, String)>,
    help: Option<&'static str>,
}

struct Failure {
    cause: String,
    is_transient: bool,
}

fn lasting(cause: impl ToString) -> Failure {
    Failure { cause: cause.to_string(), is_transient: false }
}

fn transient(error: &dyn Error) -> Failure {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    Failure { cause: root.to_string(), is_transient: true }
}

impl Http {
    pub(crate) fn new(registry: &Url) -> Self {
        Self { allows_plain: is_loopback(registry), plain_host: None, credential: None, help: None }
    }

    pub(crate) fn of_plugins(
        server: &Url,
        authorization: Option<String>,
        help: &'static str,
    ) -> Self {
        Self {
            plain_host: server.host_str().filter(|_| server.scheme() == "http").map(Into::into),
            credential: authorization.map(|header| (header, server.origin().ascii_serialization())),
            help: Some(help),
            ..Self::new(server)
        }
    }

    pub(crate) fn has_credential(&self) -> bool {
        self.credential.is_some()
    }

    /// A small body, with the URL that its relative links start from.
    pub(crate) fn document(&self, what: &str, url: &Url) -> Result<(Url, Vec<u8>)> {
        self.get(what, url, MAX_DOCUMENT_BYTES, |body| {
            let mut bytes = Vec::new();
            body.read_to_end(&mut bytes)?;
            Ok((body.get_ref().url().clone(), bytes))
        })
    }

    /// Fills `file` and leaves it at its start.
    pub(crate) fn download(
        &self,
        url: &Url,
        mut file: &std::fs::File,
        mut meter: Meter<'_>,
    ) -> Result<()> {
        self.get(&meter.subject.clone(), url, MAX_ARCHIVE_BYTES, |body| {
            file.set_len(0).and_then(|()| file.rewind())?;
            meter.start(body.get_ref().content_length());
            io::copy(&mut meter.count(body), &mut file)
        })?;
        file.rewind().map_err(file_error)
    }

    fn get<T>(
        &self,
        what: &str,
        url: &Url,
        limit: u64,
        mut read: impl FnMut(&mut io::Take<Response>) -> io::Result<T>,
    ) -> Result<T> {
        let too_large = || lasting(format!("it is larger than {} MiB", limit >> 20));
        let mut attempt = || {
            let response = self.follow(url.clone(), limit == MAX_ARCHIVE_BYTES)?;
            if response.content_length() > Some(limit) {
                return Err(too_large());
            }
            let mut body = response.take(limit + 1);
            let value = read(&mut body).map_err(|error| transient(&error))?;
            if body.limit() == 0 { Err(too_large()) } else { Ok(value) }
        };
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let Failure { cause, is_transient } = match attempt() {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            let Some(delay) = delays.next().filter(|_| is_transient) else {
                let host = url.host_str().unwrap_or("the registry");
                let check = if is_transient { "the network" } else { "the provider's source" };
                return Err(Diagnostic::error(format!("cannot get {what} from {host}: {cause}"))
                    .help(self.help.map_or(
                        format!("check {check}, or put the provider in CAIRN_TF_MIRROR"),
                        Into::into,
                    )));
            };
            std::thread::sleep(delay);
        }
    }

    fn follow(&self, mut url: Url, is_archive: bool) -> std::result::Result<Response, Failure> {
        for _ in 0..=MAX_REDIRECTS {
            let client = Client::builder()
                .user_agent(concat!("cairn/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .timeout(TIMEOUT);
            let client = match url.scheme() {
                "https" => client,
                // Works on a machine without certificates.
                "http"
                    if (self.allows_plain && is_loopback(&url))
                        || url.host_str() == self.plain_host.as_deref() =>
                {
                    client.tls_certs_only([])
                }
                _ => return Err(lasting("only HTTPS is allowed, or plain HTTP on loopback")),
            };
            let client = if is_loopback(&url) { client.no_proxy() } else { client };
            let send = |client: Client| {
                // GitHub answers with an asset's description unless it is asked for the bytes.
                let accepted = if is_archive && self.help.is_some() {
                    "application/octet-stream"
                } else {
                    "*/*"
                };
                let request = client.get(url.clone()).header(header::ACCEPT, accepted);
                match self
                    .credential
                    .as_ref()
                    .filter(|(_, origin)| *origin == url.origin().ascii_serialization())
                {
                    Some((credential, _)) => {
                        request.header(header::AUTHORIZATION, credential).send()
                    }
                    None => request.send(),
                }
            };
            let response =
                client.build().and_then(send).map_err(|error| transient(&error.without_url()))?;
            let status = response.status();
            let location = response.headers().get(header::LOCATION);
            match location.and_then(|location| location.to_str().ok()) {
                _ if status == StatusCode::OK => return Ok(response),
                Some(next) if status.is_redirection() => url = url.join(next).map_err(lasting)?,
                _ => {
                    let is_transient =
                        status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                    return Err(Failure { cause: format!("it answered {status}"), is_transient });
                }
            }
        }
        Err(lasting(format!("it redirects more than {MAX_REDIRECTS} times")))
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
