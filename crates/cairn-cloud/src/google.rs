//! `gs://` and `gcpkms://`.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE};
use object_store::ObjectStore;
use object_store::gcp::{GoogleCloudStorage, GoogleCloudStorageBuilder};
use serde_json::{Value, json};

use crate::Result;
use crate::address::{Address, describe};
use crate::keys::{Direction, decoded, send};
use crate::objects::{client_options, no_retries};

/// Finds credentials in Pulumi's order.
fn client(
    address: &Address<'_>,
    mut builder: GoogleCloudStorageBuilder,
) -> Result<GoogleCloudStorage> {
    if let Some(key) = address.variable("GOOGLE_CREDENTIALS") {
        // The parser's message could quote it.
        if !serde_json::from_str::<Value>(key).is_ok_and(|key| key["type"] == "service_account") {
            return Err(address
                .error("GOOGLE_CREDENTIALS is not a service account's key")
                .help("set GOOGLE_OAUTH_ACCESS_TOKEN instead"));
        }
        builder = builder.with_service_account_key(key);
    } else if let Some(token) = address.variable("GOOGLE_OAUTH_ACCESS_TOKEN") {
        builder = builder.with_bearer_token(token);
    } else if let Some(path) = address.variable("GOOGLE_APPLICATION_CREDENTIALS") {
        builder = builder.with_application_credentials(path);
    }
    let failed = |error| {
        address
            .error(describe(&error))
            .help("use a service account's key, a user's login, or GOOGLE_OAUTH_ACCESS_TOKEN")
    };
    builder.with_client_options(client_options()).with_retry(no_retries()).build().map_err(failed)
}

pub(crate) fn bucket(address: &Address<'_>) -> Result<Arc<dyn ObjectStore>> {
    address.allow(&["anonymous", "universe_domain"])?;
    let emulator = address.variable("STORAGE_EMULATOR_HOST");
    let url = match emulator {
        Some(host) if host.contains("://") => host.into(),
        Some(host) => format!("http://{host}"),
        None => format!(
            "https://storage.{}",
            address.option("universe_domain").unwrap_or("googleapis.com")
        ),
    };
    let is_anonymous = address
        .flag(&["anonymous"])?
        .unwrap_or(emulator.is_some() && address.variable("GOOGLE_OAUTH_ACCESS_TOKEN").is_none());
    let builder = GoogleCloudStorageBuilder::new()
        .with_bucket_name(address.host)
        .with_base_url(url.trim_end_matches('/'));
    Ok(Arc::new(client(address, builder.with_skip_signature(is_anonymous))?))
}

pub(crate) async fn transform(
    address: &Address<'_>,
    direction: Direction,
    bytes: &[u8],
) -> Result<Vec<u8>> {
    const EXTRA: &str = "additional_authenticated_data";
    address.allow(&[EXTRA])?;
    // Its tokens are good for every Google service.
    let storage = client(address, GoogleCloudStorageBuilder::new().with_bucket_name("none"))?;
    let credential = storage
        .credentials()
        .get_credential()
        .await
        .map_err(|error| address.error(describe(&error)))?;
    let (given, answer) = match direction {
        Direction::Encrypt => ("plaintext", "ciphertext"),
        Direction::Decrypt => ("ciphertext", "plaintext"),
    };
    let mut body = json!({given: BASE64.encode(bytes)});
    if let Some(extra) = address.option(EXTRA) {
        body["additionalAuthenticatedData"] = BASE64
            .encode(
                URL_SAFE
                    .decode(extra)
                    .map_err(|_| address.error(format!("`{EXTRA}` is not base64")))?,
            )
            .into();
    }
    let service = address
        .variable("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS")
        .unwrap_or("https://cloudkms.googleapis.com");
    let url =
        format!("{}/v1/{}:{}", service.trim_end_matches('/'), address.place(), direction.verb());
    let found =
        send(address, |client| client.post(&url).bearer_auth(&credential.bearer).json(&body))
            .await?;
    decoded(address, &BASE64, &found[answer])
}
