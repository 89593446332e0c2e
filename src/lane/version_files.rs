//! Version files in the folders above the checkout, such as one that chooses the toolchain for all of `~/code`.
//!
//! A lane lies elsewhere, so the folder that holds it gets a link to the nearest file of each name.

use std::path::PathBuf;

use anyhow::Result;

use crate::deps::{Provider, Site, Situation};
use crate::{ecosystem, fs, secrets};

struct OuterVersionFiles;

pub fn provider(_: &[u8]) -> Box<dyn Provider> {
    Box::new(OuterVersionFiles)
}

impl Provider for OuterVersionFiles {
    fn shared(&self, site: &Site) -> Vec<PathBuf> {
        links(site).filter_map(|(link, original)| original.and(Some(link))).collect()
    }

    fn begin_job(&mut self, at: &Situation) -> Result<()> {
        for (link, original) in links(at.site) {
            fs::remove(&link)?;
            original.map_or(Ok(()), |original| fs::link(&original, &link))?;
        }
        Ok(())
    }
}

/// The place of each link, and the file that it is for. Tools find those above both trees by themselves.
fn links(site: &Site) -> impl Iterator<Item = (PathBuf, Option<PathBuf>)> {
    ecosystem::version_files().map(|name| {
        let mut above = site.checkout.ancestors().skip(1).take_while(|folder| !site.lane.starts_with(folder));
        let nearest = above.find(|folder| folder.join(name).is_file());
        let shown = nearest.filter(|folder| !secrets::is_credential(folder, name.as_ref()));
        (site.lane.with_file_name(name), shown.map(|folder| folder.join(name)))
    })
}
