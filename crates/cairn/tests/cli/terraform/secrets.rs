//! Secrets in the places where a provider does not expect any.

use super::with_mirror;
use crate::sandbox::Sandbox;

#[test]
fn a_password_is_imported_by_the_command_and_not_by_the_option() {
    let sandbox = with_mirror(Sandbox::yaml(
        "resources:\n  a: {type: random:RandomPassword, properties: {length: 12}, options: {import: hidden-value}}",
    ));
    sandbox.cairn("up --yes --skip-preview").refuses("`cairn import`");
    sandbox.assert_not_stored("hidden-value");
    sandbox.cairn("import --yes random:index/randomPassword:RandomPassword a hidden-value").ok();
    sandbox.assert_not_stored("hidden-value");
}

#[test]
fn a_secret_number_is_masked_and_a_secret_in_an_id_is_pointed_out() {
    let sandbox = with_mirror(Sandbox::yaml(
        "resources:\n  a: {type: random:RandomPassword, properties: {length: {fn::secret: -731}}}",
    ));
    sandbox.cairn("preview").refuses("property `length`").never_says("731");
    sandbox.set_yaml(
        "resources:\n  a: {type: random:RandomPet, properties: {prefix: {fn::secret: hidden}}}",
    );
    sandbox.up().says("the ID of a repeats a secret input");
}

#[test]
fn a_secret_asset_leaves_no_file_and_another_temporary_folder_is_no_change() {
    let mut sandbox = with_mirror(Sandbox::yaml(
        "packages:
  local: {source: terraform-provider, parameters: [hashicorp/local]}
resources:
  copy: {type: local:File, properties: {filename: copy, source: {fn::secret: {fn::stringAsset: hidden}}}}",
    ));
    for (name, command) in [("one", "up --yes"), ("two", "preview --expect-no-changes")] {
        let folder = tempfile::Builder::new().prefix(name).tempdir().unwrap();
        sandbox.set_variable("TMPDIR", folder.path().to_str());
        sandbox.cairn(command).ok();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
    assert_eq!(sandbox.read("copy"), "hidden");
}
