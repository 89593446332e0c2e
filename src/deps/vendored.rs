//! Dependencies that are installed into folders beside their manifest, and that work wherever those are copied to.

use anyhow::Result;

use super::mirror::{CopyRules, Mirror};
use super::provider::{AuditFindings, Install, Provider, SealedFolder, Situation};
use super::site::Site;
use super::steps::SetupStep;
use super::tracked::{self, TrackedFiles};
use crate::fs::record;

pub struct Vendoring {
    pub manifest: &'static str,
    /// The files beside the manifest that decide what is installed, itself included.
    pub declarations: &'static [&'static str],
    /// The folders, beside a manifest in the checkout, that the lane needs.
    pub folders: fn(&std::path::Path) -> Vec<String>,
    pub copying: CopyRules,
    pub install: &'static str,
    /// Whether the folders are the only place that packages are loaded from, so that nothing works without them.
    pub is_only_place: bool,
}

impl Vendoring {
    pub fn provider(&'static self, saved: &[u8]) -> Box<dyn Provider> {
        Box::new(Vendored { rules: self, mirrors: record::decode(saved) })
    }
}

struct Vendored {
    rules: &'static Vendoring,
    mirrors: Vec<Mirror>,
}

impl Vendored {
    fn roots(&self, site: &Site, project: &str) -> impl Iterator<Item = String> {
        (self.rules.folders)(&site.checkout.join(project)).into_iter().map(|folder| tracked::join(project, &folder))
    }
}

impl Provider for Vendored {
    fn saved(&self) -> Vec<u8> {
        record::encode(&self.mirrors)
    }

    fn choose(&mut self, site: &Site, tree: &TrackedFiles) -> Result<()> {
        let projects = tree.folders_with(&[self.rules.manifest]).into_iter();
        let roots = projects.flat_map(|project| self.roots(site, project)).filter(|root| !tree.has(root)).collect();
        Mirror::choose(site, tree, &mut self.mirrors, roots, self.rules.copying)
    }

    fn folders(&mut self) -> Vec<&mut dyn SealedFolder> {
        Mirror::as_folders(&mut self.mirrors)
    }

    fn installs(&self, &Situation { site, tree, .. }: &Situation) -> Vec<Install> {
        let installs = tree.folders_with(&[self.rules.manifest]).into_iter().filter_map(|project| {
            let is_own = |path: &&String| {
                tracked::folder(path) == project && crate::fs::is_named(tracked::name(path), self.rules.declarations)
            };
            let is_required = tree.declarations().iter().filter(is_own).any(|path| site.differs(path));
            let is_installed = self.roots(site, project).any(|root| site.checkout.join(root).exists());
            // Other folders, such as examples and fixtures, matter only if the user has installed them.
            let is_wanted = match (site.prefix.starts_with(project), is_installed) {
                (true, false) => is_required || self.rules.is_only_place,
                (_, is_installed) => is_required && is_installed,
            };
            is_wanted.then(|| Install { step: SetupStep::new(project, self.rules.install), is_required })
        });
        installs.collect()
    }

    /// The bridge installs what the job declares by itself, so nothing that the worker did here needs to be kept.
    fn audit(&mut self, at: &Situation, findings: &mut AuditFindings) -> Result<()> {
        let altered = Mirror::put_back(at.site, &mut self.mirrors, findings)?;
        findings.put_back.extend(altered.into_iter().filter(|_| !findings.is_setup_outdated));
        Ok(())
    }
}
