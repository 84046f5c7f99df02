//! A source's `kustomize` settings.

use std::collections::BTreeMap;
use std::path::Path;

use cairn_manifests::{Kustomize, Manifest};
use serde_json::Value;

use super::build::Build;
use crate::Result;
use crate::field::Field;

const FIELDS: &str = "namePrefix nameSuffix namespace images replicas commonLabels \
    forceCommonLabels labelWithoutSelector labelIncludeTemplates commonAnnotations \
    forceCommonAnnotations commonAnnotationsEnvsubst patches components ignoreMissingComponents \
    version kubeVersion apiVersions";

pub(crate) struct Settings {
    /// With the variables not yet replaced.
    kustomize: Kustomize,
    field: Field,
    force_labels: bool,
    force_annotations: bool,
    expand_annotations: bool,
    ignore_missing: bool,
}

impl Settings {
    pub(crate) fn read(field: Field) -> Result<Box<Self>> {
        let field = field.allow(FIELDS)?;
        if !field.get("version").text()?.is_empty() {
            let help = "remove it, to use the kustomize on the PATH";
            return Err(field.get("version").unsupported(help));
        }
        let kustomize = Kustomize {
            enable_helm: true,
            kube_version: field.get("kubeVersion").text()?,
            api_versions: field.get("apiVersions").texts()?,
            name_prefix: field.get("namePrefix").text()?,
            name_suffix: field.get("nameSuffix").text()?,
            namespace: field.get("namespace").text()?,
            images: field.get("images").texts()?,
            replicas: field
                .get("replicas")
                .items()?
                .into_iter()
                .map(replica)
                .collect::<Result<_>>()?,
            common_labels: pairs(&field.get("commonLabels"))?,
            label_without_selector: field.get("labelWithoutSelector").flag()?,
            label_include_templates: field.get("labelIncludeTemplates").flag()?,
            common_annotations: pairs(&field.get("commonAnnotations"))?,
            patches: field.get("patches").items()?.into_iter().map(patch).collect::<Result<_>>()?,
            components: field.get("components").texts()?,
            ..Kustomize::default()
        };
        Ok(Box::new(Self {
            kustomize,
            force_labels: field.get("forceCommonLabels").flag()?,
            force_annotations: field.get("forceCommonAnnotations").flag()?,
            expand_annotations: field.get("commonAnnotationsEnvsubst").flag()?,
            ignore_missing: field.get("ignoreMissingComponents").flag()?,
            field,
        }))
    }

    pub(super) async fn render(self, build: &mut Build<'_>) -> Result<Vec<Manifest>> {
        let Self { mut kustomize, field, .. } = self;
        let (labels, annotations) = (field.get("commonLabels"), field.get("commonAnnotations"));
        if !self.force_labels && !kustomize.label_without_selector {
            refuse_overwriting(&build.folder, &field, "commonLabels", "forceCommonLabels")?;
        }
        if !self.force_annotations {
            refuse_overwriting(
                &build.folder,
                &field,
                "commonAnnotations",
                "forceCommonAnnotations",
            )?;
        }
        for (image, item) in kustomize.images.iter_mut().zip(field.get("images").items()?) {
            *image = build.expand(image, &item);
        }
        for (key, text) in &mut kustomize.common_labels {
            *text = build.expand(text, &labels.get(key));
        }
        if self.expand_annotations {
            for (key, text) in &mut kustomize.common_annotations {
                *text = build.expand(text, &annotations.get(key));
            }
        }
        if self.ignore_missing {
            kustomize.components.retain(|component| build.folder.join(component).exists());
        }
        if let (Some(_), Some(root)) = (&build.site.guard, &build.checkout) {
            super::confinement::check_kustomization(root, &build.folder, &kustomize)?;
            (kustomize.is_offline, kustomize.enable_helm) = (true, false);
        }
        kustomize.directory = build.folder.to_string_lossy().into_owned();
        kustomize.render(&build.site.tools).await
    }
}

/// `kustomize edit add` refuses a key that is there already, and so Argo CD does.
fn refuse_overwriting(folder: &Path, settings: &Field, name: &str, force: &str) -> Result<()> {
    let field = settings.get(name);
    let keys = field.keys()?;
    let path = cairn_manifests::kustomization_in(folder);
    let Some(path) = path.filter(|_| !keys.is_empty()) else { return Ok(()) };
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let read = cairn_manifests::documents(&file, &cairn_document::read_text(&path)?)?;
    match keys.iter().find(|key| read.iter().any(|it| it.object[name].get(**key).is_some())) {
        None => Ok(()),
        Some(key) => Err(field
            .get(key)
            .error(format!("is already in {file}"))
            .help(format!("remove one of them, or set `{force}`"))),
    }
}

fn pairs(field: &Field) -> Result<BTreeMap<String, String>> {
    field.keys()?.into_iter().map(|key| Ok((key.to_owned(), field.get(key).text()?))).collect()
}

fn replica(field: Field) -> Result<(String, u64)> {
    let field = field.allow("name count")?;
    let count = field.get("count");
    let number = count.value.as_u64().or_else(|| count.value.as_str()?.parse().ok());
    let number =
        number.ok_or_else(|| count.error("must be a whole number").help("give 0 or more"))?;
    Ok((field.get("name").required_text()?, number))
}

fn patch(field: Field) -> Result<Value> {
    let field = field.allow("path patch target options")?;
    field.get("patch").text()?;
    field
        .get("target")
        .allow("group version kind name namespace labelSelector annotationSelector")?;
    Ok(field.value)
}
