use cairn::local::{File, Password};
use cairn_sdk::{Context, Result};

fn main() {
    cairn_sdk::run(program)
}

fn program(ctx: &Context) -> Result {
    let greeting: String = ctx.config().get("greeting")?.unwrap_or("Hello".into());
    let password = Password::builder().length(24).create(ctx, "password");
    let settings = File::builder()
        .path("out/settings.txt")
        .content(password.result().map(move |it| format!("{greeting}, {it}\n")))
        .create(ctx, "settings");
    ctx.export("path", settings.path());
    Ok(())
}

#[test]
fn the_settings_are_secret() -> Result {
    let mocks = cairn_sdk::testing::Mocks::new().resources(|_| cairn_sdk::json!({"result": "abc"}));
    let run = mocks.run(program)?;
    let settings = run.resource("settings").ok_or("there are no settings")?;
    assert_eq!(settings.inputs["content"], "Hello, abc\n");
    assert_eq!(settings.secret_inputs, ["content"]);
    Ok(())
}
