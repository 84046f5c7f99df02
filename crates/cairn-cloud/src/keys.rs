//! A stack's key, encrypted by a key service.

use std::time::Duration;

use cairn_model::Diagnostic;
use serde_json::Value;

use crate::address::{Address, describe};
use crate::{Result, Variables, aws, azure, block_on, google, vault};

pub const KEY_SCHEMES: [&str; 4] = ["awskms", "azurekeyvault", "gcpkms", "hashivault"];

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Encrypt,
    Decrypt,
}

impl Direction {
    pub(crate) fn verb(self) -> &'static str {
        if self == Self::Encrypt { "encrypt" } else { "decrypt" }
    }
}

/// Returns the key in the form that Pulumi stores as `encryptedkey`.
pub fn wrap_key(url: &str, variables: &Variables, key: &[u8]) -> Result<Vec<u8>> {
    transform(url, variables, Direction::Encrypt, key)
}

pub fn unwrap_key(url: &str, variables: &Variables, wrapped: &[u8]) -> Result<Vec<u8>> {
    transform(url, variables, Direction::Decrypt, wrapped)
}

fn transform(
    url: &str,
    variables: &Variables,
    direction: Direction,
    bytes: &[u8],
) -> Result<Vec<u8>> {
    let address = Address::parse(url, variables)?;
    block_on(async {
        match address.scheme {
            "awskms" => aws::transform(&address, direction, bytes).await,
            "azurekeyvault" => azure::transform(&address, direction, bytes).await,
            "gcpkms" => google::transform(&address, direction, bytes).await,
            "hashivault" => vault::transform(&address, direction, bytes).await,
            other => Err(Diagnostic::unsupported(format!("the secrets provider `{other}`"))
                .help(format!("use passphrase, {}", KEY_SCHEMES.join(", ")))),
        }
    })
}

/// The JSON that a request is answered with.
pub(crate) async fn send(
    address: &Address<'_>,
    request: impl Fn(&reqwest::Client) -> reqwest::RequestBuilder,
) -> Result<Value> {
    let failed = |error: reqwest::Error| address.error(describe(&error));
    let mut client = reqwest::Client::builder().timeout(TIMEOUT);
    if let Some(file) = address.variable("VAULT_CACERT").filter(|_| address.scheme == "hashivault")
    {
        let bundle = fs_err::read(file).map_err(|error| address.error(error))?;
        client =
            client.tls_certs_merge(reqwest::Certificate::from_pem_bundle(&bundle).map_err(failed)?);
    }
    let (client, mut attempt) = (client.build().map_err(failed)?, 1);
    let answer = loop {
        let answer = request(&client).send().await;
        let may_pass = answer.as_ref().map_or_else(
            |error| !error.is_builder(),
            |answer| answer.status().is_server_error() || answer.status() == 429,
        );
        if !may_pass || attempt == ATTEMPTS {
            break answer.map_err(failed)?;
        }
        tokio::time::sleep(Duration::from_millis(100 << attempt)).await;
        attempt += 1;
    };
    let (status, body) = (answer.status(), answer.json::<Value>().await.unwrap_or_default());
    if status.is_success() {
        return Ok(body);
    }
    let places =
        ["/message", "/Message", "/error/message", "/errors/0", "/error_description", "/__type"];
    let cause = places
        .iter()
        .find_map(|place| body.pointer(place)?.as_str().filter(|cause| !cause.is_empty()))
        .unwrap_or_default();
    Err(address
        .error(format!("the service answered {status}: {}", cause.trim()))
        .help("check the key, and that the credentials may use it"))
}

pub(crate) fn decoded(
    address: &Address<'_>,
    alphabet: &impl base64::Engine,
    text: &Value,
) -> Result<Vec<u8>> {
    text.as_str()
        .and_then(|text| alphabet.decode(text).ok())
        .ok_or_else(|| address.error("the service's answer has no key in it"))
}
