//! `shim`: Cairn under Pulumi's name.

use std::path::Path;

use cairn_model::Diagnostic;

use crate::failure::Result;
use crate::terminal;

const NAME: &str = "pulumi";

pub(crate) fn is_active() -> bool {
    std::env::args_os()
        .next()
        .is_some_and(|path| Path::new(&path).file_name().is_some_and(|name| name == NAME))
}

pub(crate) fn create(folder: &Path) -> Result {
    let (link, target) = (std::path::absolute(folder)?.join(NAME), std::env::current_exe()?);
    let is_ours = fs_err::read_link(&link)
        .is_ok_and(|old| old == target || old.file_name().is_some_and(|name| name == "cairn"));
    if is_ours {
        fs_err::remove_file(&link)?;
    } else if link.symlink_metadata().is_ok() {
        let error =
            Diagnostic::error(format!("{} exists, and is not a link to Cairn", link.display()));
        return Err(error.help("choose another folder, and put it first on PATH").into());
    }
    fs_err::create_dir_all(folder)?;
    fs_err::os::unix::fs::symlink(target, &link)?;
    Ok(terminal::data(format!(
        "Linked {}. Put its folder first on PATH; remove the link to switch back.",
        link.display()
    ))?)
}
