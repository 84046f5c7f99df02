//! `azblob://` and `azurekeyvault://`.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use object_store::ObjectStore;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use serde_json::{Value, json};

use crate::Result;
use crate::address::{Address, describe};
use crate::keys::{Direction, decoded, send};
use crate::objects::{client_options, no_retries};

fn is_loopback(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost") && port.parse::<u16>().is_ok()
}

pub(crate) fn bucket(address: &Address<'_>) -> Result<Arc<dyn ObjectStore>> {
    address.allow(&["cdn", "domain", "localemu", "protocol", "storage_account"])?;
    let connection = address
        .variable("AZURE_STORAGE_CONNECTION_STRING")
        .or(address.variable("AZURE_STORAGEBLOB_CONNECTIONSTRING"));
    let part = |name: &str| {
        connection?.split(';').find_map(|part| part.trim().strip_prefix(name)?.strip_prefix('='))
    };
    let setting = |option, variable: &str| {
        address.option(option).or(address.variable(&format!("AZURE_STORAGE_{variable}")))
    };
    let is_on = |option, variable| matches!(setting(option, variable), Some("1" | "true"));
    let account = setting("storage_account", "ACCOUNT").or(part("AccountName"));
    let account = account.ok_or_else(|| {
        address
            .error("it names no storage account")
            .help("set AZURE_STORAGE_ACCOUNT, or add ?storage_account=NAME")
    })?;
    let protocol =
        setting("protocol", "PROTOCOL").or(part("DefaultEndpointsProtocol")).unwrap_or("https");
    let domain = setting("domain", "DOMAIN").map_or_else(
        || format!("blob.{}", part("EndpointSuffix").unwrap_or("core.windows.net")),
        Into::into,
    );
    let endpoint = match part("BlobEndpoint") {
        Some(endpoint) => endpoint.into(),
        None if is_loopback(&domain) || is_on("localemu", "IS_LOCAL_EMULATOR") => {
            format!("{protocol}://{domain}/{account}")
        }
        None if is_on("cdn", "IS_CDN") => format!("{protocol}://{domain}"),
        None => format!("{protocol}://{account}.{domain}"),
    };
    let mut builder = MicrosoftAzureBuilder::new()
        .with_account(account)
        .with_container_name(address.host)
        .with_endpoint(endpoint);
    let secrets = [
        (AzureConfigKey::AccessKey, address.variable("AZURE_STORAGE_KEY").or(part("AccountKey"))),
        (
            AzureConfigKey::SasKey,
            address.variable("AZURE_STORAGE_SAS_TOKEN").or(part("SharedAccessSignature")),
        ),
    ];
    if let Some((name, secret)) =
        secrets.into_iter().find_map(|(name, secret)| Some((name, secret?)))
    {
        builder = builder.with_config(name, secret);
    } else {
        for name in [
            "AZURE_AUTHORITY_HOST",
            "AZURE_CLIENT_ID",
            "AZURE_CLIENT_SECRET",
            "AZURE_FEDERATED_TOKEN_FILE",
            "AZURE_TENANT_ID",
            "IDENTITY_ENDPOINT",
        ] {
            if let (Ok(key), Some(value)) = (name.to_lowercase().parse(), address.variable(name)) {
                builder = builder.with_config(key, value);
            }
        }
        builder = builder.with_use_azure_cli(
            has_cli(address) && address.variable("IDENTITY_ENDPOINT").is_none(),
        );
    }
    Ok(Arc::new(
        builder
            .with_client_options(client_options())
            .with_retry(no_retries())
            .build()
            .map_err(|error| address.error(describe(&error)))?,
    ))
}

fn has_cli(address: &Address<'_>) -> bool {
    std::env::split_paths(address.variable("PATH").unwrap_or_default())
        .any(|folder| folder.join("az").is_file())
}

/// For the application that the environment names, or else for whoever is logged in to `az`.
async fn token(address: &Address<'_>, resource: &str) -> Result<String> {
    let missing = || {
        address
            .error("there are no Azure credentials")
            .help("run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET")
    };
    let proof = match (
        address.variable("AZURE_CLIENT_SECRET"),
        address.variable("AZURE_FEDERATED_TOKEN_FILE"),
    ) {
        (Some(secret), _) => vec![("client_secret", secret.to_owned())],
        (_, Some(file)) => vec![
            (
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into(),
            ),
            (
                "client_assertion",
                fs_err::read_to_string(file).map_err(|error| address.error(error))?.trim().into(),
            ),
        ],
        _ => {
            let mut az = tokio::process::Command::new("az");
            let output = az
                .args(["account", "get-access-token", "--output", "json", "--resource", resource])
                .output()
                .await
                .map_err(|_| missing())?;
            let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            return answer["accessToken"].as_str().map(Into::into).ok_or_else(missing);
        }
    };
    let (tenant, client) = address
        .variable("AZURE_TENANT_ID")
        .zip(address.variable("AZURE_CLIENT_ID"))
        .ok_or_else(missing)?;
    let authority =
        address.variable("AZURE_AUTHORITY_HOST").unwrap_or("https://login.microsoftonline.com");
    let url = format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/'));
    let form = [
        proof,
        vec![
            ("grant_type", "client_credentials".into()),
            ("client_id", client.into()),
            ("scope", format!("{resource}/.default")),
        ],
    ]
    .concat();
    send(address, |client| client.post(&url).form(&form)).await?["access_token"]
        .as_str()
        .map(Into::into)
        .ok_or_else(missing)
}

/// Pulumi stores the ciphertext as Key Vault spells it, and for a while stored its bytes.
pub(crate) async fn transform(
    address: &Address<'_>,
    direction: Direction,
    bytes: &[u8],
) -> Result<Vec<u8>> {
    address.allow(&["algorithm"])?;
    // A token must go to no other host than one that it is for.
    let (scheme, domain) = match address.host.split_once('.') {
        _ if is_loopback(address.host) => ("http", "vault.azure.net"),
        _ if !address.host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) => {
            return Err(address.error("its host is not a host name"));
        }
        Some((_, domain)) if address.path.starts_with("keys/") => ("https", domain),
        _ => {
            return Err(address
                .error("it names no key")
                .help("write azurekeyvault://NAME.vault.azure.net/keys/KEY"));
        }
    };
    let token = token(address, &format!("https://{domain}")).await?;
    let is_spelled = direction == Direction::Decrypt && URL_SAFE_NO_PAD.decode(bytes).is_ok();
    let value = if is_spelled {
        String::from_utf8_lossy(bytes).into()
    } else {
        URL_SAFE_NO_PAD.encode(bytes)
    };
    let body =
        json!({"alg": address.option("algorithm").unwrap_or("RSA-OAEP-256"), "value": value});
    let url = format!("{scheme}://{}/{}?api-version=7.4", address.place(), direction.verb());
    let found = decoded(
        address,
        &URL_SAFE_NO_PAD,
        &send(address, |client| client.post(&url).bearer_auth(&token).json(&body)).await?["value"],
    )?;
    Ok(if direction == Direction::Encrypt { URL_SAFE_NO_PAD.encode(found).into() } else { found })
}
