//! `Cairn.yaml`: the few settings that are Cairn's alone.

use cairn_document::Document;

use crate::{Project, Result};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Resource types of which two objects may have one ID.
    pub shared_ids: Vec<String>,
}

impl Settings {
    pub fn read(project: &Project) -> Result<Self> {
        let document = Document::read_or_empty(&project.folder().join("Cairn.yaml"))?;
        document.root().allow_keys("Cairn.yaml", &["sharedIds"])?;
        let types = document
            .root()
            .get("sharedIds")
            .map_or(Ok(&[][..]), |node| node.items("`sharedIds`"))?;
        let shared_ids = types
            .iter()
            .map(|node| node.text("a type").map(str::to_owned))
            .collect::<Result<_>>()?;
        Ok(Self { shared_ids })
    }
}
