//! moto, which stands in for AWS.

use cairn_test_cluster::Server;
use serde_json::Value;

use crate::sandbox::{Output, Sandbox, tool};

pub(crate) struct Moto {
    _server: Server,
    pub port: u16,
    pub url: String,
}

impl Moto {
    /// Gives every AWS client in the sandbox its address and fake keys.
    pub(crate) fn start(sandbox: &mut Sandbox) -> Self {
        let (server, port) = sandbox.serve("moto", |port| {
            let mut moto = sandbox.program(tool("python/bin/moto_server"));
            moto.args(["--host", "127.0.0.1", "--port", port]);
            moto
        });
        let url = format!("http://127.0.0.1:{port}");
        sandbox.set_variables(&[
            ("AWS_ACCESS_KEY_ID", "fake-key"),
            ("AWS_SECRET_ACCESS_KEY", "fake-secret"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", &url),
            ("AWS_ENDPOINT_URL", &url),
        ]);
        sandbox.divert_other_hosts(&url);
        Self { _server: server, port, url }
    }

    /// The value of a Python expression in which `client(SERVICE)` is a boto3 client.
    #[track_caller]
    pub(crate) fn ask(&self, sandbox: &Sandbox, expression: &str) -> Value {
        let client = format!(
            "lambda service: boto3.client(service, 'us-east-1', endpoint_url='{}', aws_access_key_id='a', aws_secret_access_key='b')",
            self.url
        );
        let script = format!(
            "import boto3, json\nclient = {client}\nprint(json.dumps({expression}, default=str))"
        );
        Output::of(sandbox.program("python3").args(["-c", &script])).ok().json()
    }
}
