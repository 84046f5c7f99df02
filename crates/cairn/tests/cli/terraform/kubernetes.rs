//! A provider that speaks protocol 6, added as a package, against a real API server.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::server::{Server, free_port, is_listening};
use super::with_mirror;
use crate::sandbox::{Output, Sandbox, tool, wait_until};

const TOKEN: &str = "fake-admin-token";
const CERTIFICATE: &str = "cloud/certificates/apiserver.crt";

const GET: &str = "
import http.client, ssl, sys
port, certificate, token, path = sys.argv[1:]
context = ssl.create_default_context(cafile=certificate)
connection = http.client.HTTPSConnection('127.0.0.1', int(port), context=context, timeout=30)
connection.request('GET', path, headers={'Authorization': 'Bearer ' + token})
print(connection.getresponse().read().decode())
";

struct Cluster {
    _servers: [Server; 2],
    port: u16,
}

impl Cluster {
    fn start(sandbox: &Sandbox) -> Self {
        let program = |name: &str, arguments: &str| {
            let mut command = sandbox.program(tool(&format!("conda/bin/{name}")));
            command.args(arguments.split_whitespace()).current_dir(sandbox.outside("cloud"));
            command
        };
        let start = |name, arguments: &str, port| {
            let mut command = program(name, arguments);
            Server::start(sandbox, name, &mut command, Signal::SIGKILL, || is_listening(port))
        };
        let (etcd_port, peer_port, port) = (free_port(), free_port(), free_port());
        let [client, peer] = [etcd_port, peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        let etcd = format!(
            "--name test --data-dir etcd --unsafe-no-fsync \
             --listen-client-urls {client} --advertise-client-urls {client} \
             --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} \
             --initial-cluster test={peer} --heartbeat-interval 10 --election-timeout 100"
        );
        let etcd = start("etcd", &etcd, etcd_port);

        sandbox.write("../cloud/tokens.csv", format!("{TOKEN},admin,1,system:masters\n"));
        let key = "ecparam -name prime256v1 -genkey -noout -out accounts.key";
        Output::of(&mut program("openssl", key)).ok();
        let api = format!(
            "--etcd-servers {client} --bind-address 127.0.0.1 --secure-port {port} \
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
             --cert-dir certificates --token-auth-file tokens.csv --authorization-mode RBAC \
             --service-account-key-file accounts.key \
             --service-account-signing-key-file accounts.key \
             --service-account-issuer https://127.0.0.1:{port} \
             --service-cluster-ip-range 10.96.0.0/16"
        );
        let cluster = Self { _servers: [start("kube-apiserver", &api, port), etcd], port };
        wait_until("the default namespace exists", || {
            cluster.get(sandbox, "/api/v1/namespaces/default").stdout.contains("\"Active\"")
        });
        cluster
    }

    fn get(&self, sandbox: &Sandbox, path: &str) -> Output {
        let mut command = sandbox.program("python3");
        command.args(["-c", GET, &self.port.to_string()]).arg(sandbox.outside(CERTIFICATE));
        Output::of(command.args([TOKEN, path]))
    }

    #[track_caller]
    fn config_map(&self, sandbox: &Sandbox, name: &str) -> Value {
        self.get(sandbox, &format!("/api/v1/namespaces/default/configmaps/{name}")).ok().json()
    }
}

const PROGRAM: &str = "
config:
  name: settings
  colour: red
resources:
  settings:
    type: kubernetes:index/configMapV1:ConfigMapV1
    properties:
      metadata:
        name: ${name}
        labels: {app.kubernetes.io/part-of: shop}
      data: {text_colour: '${colour}', fontSize: '12'}
outputs:
  uid: ${settings.metadata.uid}
";

#[test]
fn a_config_map_lives_and_dies() {
    let sandbox = with_mirror(Sandbox::yaml(""));
    let cluster = Cluster::start(&sandbox);
    sandbox.cairn("package add terraform-provider hashicorp/kubernetes 3.1.0").ok();
    let project = sandbox.read("Pulumi.yaml");
    assert!(project.contains("packages:"), "{project}");
    sandbox.write("Pulumi.yaml", project + PROGRAM);
    let certificate = fs::read_to_string(sandbox.outside(CERTIFICATE)).unwrap();
    sandbox
        .cairn(&format!(
            "config set-all --plaintext kubernetes:host=https://127.0.0.1:{} \
             --plaintext 'kubernetes:clusterCaCertificate={certificate}' \
             --secret kubernetes:token={TOKEN}",
            cluster.port
        ))
        .ok();

    sandbox.cairn("up --yes --diff").ok().never_says(TOKEN);
    let created = cluster.config_map(&sandbox, "settings");
    assert_eq!(created["data"], json!({"text_colour": "red", "fontSize": "12"}));
    assert_eq!(created["metadata"]["labels"], json!({"app.kubernetes.io/part-of": "shop"}));
    assert_eq!(sandbox.outputs()["uid"], created["metadata"]["uid"]);
    sandbox.cairn("refresh --yes --skip-preview").ok();
    sandbox.cairn("preview --expect-no-changes").ok();

    sandbox.cairn("up --skip-preview --config colour=blue").ok().says("1 updated");
    let updated = cluster.config_map(&sandbox, "settings");
    assert_eq!(updated["data"], json!({"text_colour": "blue", "fontSize": "12"}));
    assert_eq!(updated["metadata"]["uid"], created["metadata"]["uid"]);

    sandbox.cairn("up --skip-preview --config name=renamed").ok().says("1 replaced");
    assert_eq!(cluster.config_map(&sandbox, "settings")["reason"], "NotFound");
    assert_eq!(cluster.config_map(&sandbox, "renamed")["data"], updated["data"]);
    sandbox.assert_not_stored(TOKEN);

    sandbox.cairn("destroy --yes --skip-preview").ok();
    assert_eq!(cluster.config_map(&sandbox, "renamed")["reason"], "NotFound");
}
