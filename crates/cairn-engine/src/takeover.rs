//! A run in which another program than before serves a package. Two programs may read the same
//! state differently, so such a run replaces none of the package's resources.

use cairn_model::{Diagnostic, ResourceState, package_of};

use crate::failure::Attempt;
use crate::plugin_notes::{noted_server, plugin_of};
use crate::run::{Run, lock};

fn describe(server: &str) -> &str {
    if server.is_empty() { "its Pulumi plugin" } else { server }
}

impl Run {
    /// Who served this entry's object, and who does now, if they differ.
    fn change_of_server(&self, old: &ResourceState) -> Attempt<Option<(String, String)>> {
        let provider = old.provider.as_ref().and_then(|reference| {
            let ledger = self.ledger();
            let mut entries =
                ledger.named(&reference.urn).iter().map(|entry| ledger.held(*entry).state);
            entries.find(|provider| provider.id == reference.id)
        });
        let Some(provider) = provider.filter(|_| old.custom && !old.external) else {
            return Ok(None);
        };
        let (before, now) = (noted_server(&provider), self.host.server(&plugin_of(&provider)?));
        Ok((before != now).then(|| (before.to_owned(), now)))
    }

    pub(crate) fn announce_takeover(&self, old: &ResourceState) -> Attempt {
        let package = package_of(&old.type_token);
        if let Some((before, now)) = self.change_of_server(old)?
            && lock(&self.taken_over).insert(package.to_owned())
        {
            let (before, now) = (describe(&before), describe(&now));
            self.tell(Diagnostic::warning(format!(
                "this is a takeover: `{package}` was served by {before}, and now by {now}. The run replaces none of its resources"
            )));
        }
        Ok(())
    }

    pub(crate) fn refuse_replacing_in_takeover(&self, old: &ResourceState) -> Attempt {
        if old.pending_replacement || self.change_of_server(old)?.is_none() {
            return Ok(());
        }
        let refusal = Diagnostic::error(format!(
            "{} would be replaced, which a takeover does not do",
            old.urn
        ));
        Err(refusal.help("take the package over with the program as it was deployed, and change it afterwards").into())
    }
}
