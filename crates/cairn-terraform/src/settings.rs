//! The provider's own configuration.

use cairn_model::PropertyMap;
use cairn_protocol::{CheckFailure, Checked};

use crate::diagnostics::refusal;
use crate::package::Package;
use crate::to_terraform::configuration;
use crate::types::Type;
use crate::wire::{self, Call};
use crate::{Result, msgpack, quirks, secrets};

/// Providers enable features by it, and write-only attributes came with this one.
const TERRAFORM_VERSION: &str = "1.11.0";

impl Package {
    async fn validate_settings(
        &self,
        settings: &Type,
        inputs: &PropertyMap,
    ) -> Result<(Option<wire::Encoded>, Vec<CheckFailure>)> {
        let mut inputs = inputs.clone();
        inputs.retain(|key, _| {
            settings.shape.property(key).is_some()
                || !quirks::is_pulumi_setting(&self.setup.package, key)
        });
        let config = match configuration(self, settings, &inputs) {
            Ok(config) => msgpack::encode(&config),
            Err(failures) => return Ok((None, failures)),
        };
        let request = wire::ValidateProvider { config: config.clone() };
        let answer: wire::ProviderValidated = self.call(Call::VALIDATE_PROVIDER, request).await?;
        Ok((config, self.failures(settings, &inputs, &answer.diagnostics)))
    }

    pub(crate) async fn check_settings(&self, mut inputs: PropertyMap) -> Result<Checked> {
        let settings = self.load_type(None)?;
        let (_, failures) = self.validate_settings(&settings, &inputs).await?;
        secrets::mark_sensitive(&settings.shape, &mut inputs);
        for (key, value) in inputs.iter_mut().filter(|(_, value)| value.as_str().is_some()) {
            // A block that came as JSON is one text.
            let has_sensitive_part = settings
                .shape
                .property(key)
                .is_some_and(|field| field.shape.any_field(&|inner| inner.sensitive));
            *value =
                std::mem::take(value).secret_if(has_sensitive_part || quirks::is_credential(key));
        }
        Ok(Checked { inputs, failures, ignored_autonaming: false })
    }

    pub(crate) async fn configure(&self, inputs: &PropertyMap) -> Result<()> {
        let settings = self.load_type(None)?;
        let (config, failures) = self.validate_settings(&settings, inputs).await?;
        if !failures.is_empty() {
            return Err(refusal(&failures));
        }
        let request = wire::Configure { terraform_version: TERRAFORM_VERSION.into(), config };
        let verdict: wire::Verdict = self.call(Call::CONFIGURE, request).await?;
        self.require_success(&settings, inputs, &verdict.diagnostics)
    }
}
