//! Word of a push from a git host. It only has the repository asked sooner, so nothing in it is trusted.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_lc_rs::{constant_time, hmac};
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::replica::Replica;

/// GitHub's limit.
pub(crate) const MOST_BYTES: usize = 25 << 20;

/// Where GitHub, Gitea, GitLab and Bitbucket Cloud name the repository.
const URLS: [&str; 6] = [
    "/repository/clone_url",
    "/repository/ssh_url",
    "/repository/html_url",
    "/repository/links/html/href",
    "/project/git_http_url",
    "/project/git_ssh_url",
];

/// The same for a repository's https and ssh addresses.
pub(crate) fn fingerprint(url: &str) -> String {
    let url = crate::policy::plain(url).to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", &url)),
    };
    let host = host.rsplit('@').next().and_then(|host| host.split(':').next());
    cairn_sync::digest(&serde_json::json!([host, path.trim_start_matches('/')]))
}

fn is_authentic(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.as_bytes());
    let signature = header("x-hub-signature-256").or(header("x-hub-signature"));
    match signature.and_then(|it| hex::decode(it.strip_prefix(b"sha256=")?).ok()) {
        Some(tag) => {
            hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body, &tag).is_ok()
        }
        // GitLab sends the secret itself.
        None => header("x-gitlab-token").is_some_and(|token| {
            constant_time::verify_slices_are_equal(token, secret.as_bytes()).is_ok()
        }),
    }
}

pub(crate) async fn receive(
    State(replica): State<Arc<Replica>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, &'static str) {
    let Some(secret) = &replica.config.webhook_secret else {
        return (StatusCode::FORBIDDEN, "the controller has no CAIRN_WEBHOOK_SECRET\n");
    };
    if !is_authentic(secret, &headers, &body) {
        return (StatusCode::UNAUTHORIZED, "the signature is missing or wrong\n");
    }
    let Ok(event) = serde_json::from_slice::<Value>(&body) else {
        return (StatusCode::BAD_REQUEST, "the body is not JSON; choose application/json\n");
    };
    let repositories: BTreeSet<_> =
        URLS.iter().filter_map(|place| event.pointer(place)?.as_str()).map(fingerprint).collect();
    if repositories.is_empty() {
        return (StatusCode::OK, "it names no repository\n");
    }
    match replica.membership.announce_push(repositories).await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the cluster cannot be reached\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::fingerprint;

    #[test]
    fn every_address_of_a_repository_has_one_fingerprint() {
        let [first, others @ ..] = [
            "https://git.test/Acme/shop",
            "git@git.test:acme/shop.git",
            "ssh://git@git.test:2222/acme/shop.git/",
        ]
        .map(fingerprint);
        assert_eq!(others, [first.clone(), first.clone()]);
        assert_ne!(fingerprint("https://git.test/acme/shop2"), first);
    }
}
