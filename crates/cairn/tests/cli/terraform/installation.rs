//! Where providers come from, and who serves a package.

use std::fs;

use cairn_test_registry::Registry;
use serde_json::json;

use super::with_mirror;
use crate::sandbox::{Sandbox, tool};

const PET: &str = "resources:\n  pet: {type: random:RandomPet, properties: {length: 2}}\n";

fn random_binary() -> std::path::PathBuf {
    let host = fs::read_dir(tool("conda/plugins")).unwrap().next().unwrap().unwrap().path();
    let platform =
        fs::read_dir(host.join("hashicorp/random/3.9.0")).unwrap().next().unwrap().unwrap();
    platform.path().join("terraform-provider-random_v3.9.0")
}

#[test]
fn a_provider_is_downloaded_once_pinned_and_refused_when_tampered_with() {
    let registry = Registry::start();
    let script = format!("#!/bin/sh\nexec '{}'\n", random_binary().display());
    let archive = |text: &str| {
        cairn_test_registry::zip(&[("terraform-provider-dice_v1.2.0", text.as_bytes())])
    };
    let release = registry.publish_archive("acme/dice", "1.2.0", archive(&script));
    let mut sandbox = Sandbox::yaml("# kept\n");
    sandbox.set_variable("CAIRN_TF_REGISTRY", Some(&registry.url()));
    sandbox.cairn("package add terraform-provider acme/dice '~> 2.0'").refuses("1.2.0");
    sandbox
        .cairn("package add terraform-provider acme/dice '~> 1.1' --provider-name random")
        .ok()
        .says("random 1.2.0");
    assert!(
        sandbox.read("Cairn.lock").contains("zh:")
            && sandbox.read("Pulumi.yaml").contains("# kept")
    );

    registry.take_requests();
    sandbox.write(
        "Pulumi.yaml",
        sandbox.read("Pulumi.yaml") + "resources:\n  pet: {type: random:Pet}\n",
    );
    sandbox.up();
    assert_eq!(sandbox.entry("pet")["type"], "random:index/pet:Pet");
    assert_eq!(registry.take_requests(), [""; 0]);

    fs::remove_dir_all(sandbox.outside("home/.pulumi/cairn")).unwrap();
    registry.put(&release.archive, archive("#!/bin/sh\ntouch ran\n"));
    sandbox.cairn("destroy --yes").exits(1).says("checksum");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_cached_schema_spares_the_binary_and_a_damaged_one_is_made_again() {
    let sandbox = Sandbox::yaml(
        "packages:\n  random: {source: terraform-provider, parameters: [./terraform-provider-random]}\nresources:\n  pet: {type: random:Pet, properties: {lenght: 2}}",
    );
    sandbox.write_script(
        "terraform-provider-random",
        &format!("echo >>starts; exec '{}'", random_binary().display()),
    );
    let starts = || {
        sandbox.cairn("preview").refuses("`length`");
        sandbox.read("starts").len()
    };
    assert_eq!([starts(), starts()], [1, 1]);
    let cached = fs::read_dir(sandbox.outside("home/.pulumi/cairn/schemas-1"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    fs::write(cached.path(), "{").unwrap();
    assert_eq!(starts(), 2);

    sandbox.write_script("terraform-provider-random", "echo '1|4|unix|/nowhere|netrpc|'");
    sandbox.cairn("preview").refuses("protocol 5 or 6");
}

#[test]
fn what_is_installed_never_changes_who_serves_a_package() {
    let sandbox = with_mirror(Sandbox::yaml(PET));
    sandbox.cairn("preview").ok();
    sandbox.up().says("in this stack, `random` is served by the Terraform provider");
    assert!(!sandbox.path("Cairn.yaml").exists());
    sandbox.write_script("../bin/pulumi-resource-random", "exit 1");
    sandbox.cairn("preview --expect-no-changes").ok();
}

#[test]
fn a_takeover_is_announced_and_replaces_nothing() {
    let sandbox = with_mirror(Sandbox::yaml(PET));
    sandbox.up();
    let name = sandbox.entry("pet")["id"].clone();
    // As Pulumi leaves the state.
    let mut state = sandbox.state();
    for provider in state["resources"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .filter(|entry| entry["type"] == "pulumi:providers:random")
    {
        provider["inputs"] = json!({});
    }
    sandbox.write("../state.json", json!({"version": 3, "deployment": state}).to_string());
    sandbox.cairn("stack import --file ../state.json").ok();
    sandbox
        .cairn("preview")
        .refuses("is not installed")
        .says("random: {terraform: hashicorp/random}");

    sandbox.write("Cairn.yaml", "providers:\n  random: {terraform: hashicorp/random}\n");
    sandbox.set_yaml(&PET.replace('2', "3"));
    for _ in 0..2 {
        sandbox.cairn("up --yes --skip-preview").refuses("because of `length`");
    }
    sandbox.set_yaml(PET);
    sandbox.cairn("up --yes --expect-no-changes").ok().says("this is a takeover");
    assert_eq!(sandbox.entry("pet")["id"], name);
    sandbox.set_yaml(&PET.replace('2', "3"));
    sandbox.up().says("1 replaced").never_says("takeover");
}
