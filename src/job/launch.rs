//! The one policy under which a job's worker, set-up and tests run.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::context::Run;
use super::project_view::ProjectView;
use super::{moved_variables, readable, registries, stand_in_home, stray_credentials};
use crate::contract::JobId;
use crate::ecosystem::{self, Toolchains};
use crate::git::UserConfig;
use crate::grok::{self, Probe, Session};
use crate::lane::Lane;
use crate::process::{Access, Cancel, Confinement, Launcher, RealPaths, real_path};
use crate::secrets::is_withheld_from_tests;
use crate::settings::{Sandbox, Settings};

/// Asks Grok for its version, login and models.
pub fn probe(settings: &Settings) -> Result<Probe> {
    grok::probe(&grok::locate(settings)?, &outside_any_job(settings))
}

/// Has Grok delete its transcripts of these conversations.
pub fn delete_sessions(settings: &Settings, sessions: &[Session]) -> Result<()> {
    grok::delete_sessions(&grok::locate(settings)?, &outside_any_job(settings), sessions)
}

/// Unconfined, since Grok is given no prompt.
fn outside_any_job(settings: &Settings) -> Launcher {
    Launcher::new(&JobId::random(), is_withheld_from_tests, &settings.pass_env, None, Cancel::default())
}

impl Run {
    /// For a write job's set-up. The worker and the tests get it [without logins](Self::without_logins).
    pub(super) fn lane_launcher(&self, lane: &Lane) -> Result<Launcher> {
        let (launcher, variables) = (self.launcher()?, lane.environment());
        let search_path = variables.iter().find(|(name, _)| name == "PATH").map(|(_, value)| &**value);
        let in_place = self.used_in_place(lane, search_path.unwrap_or_default())?;
        let unmoved = [&*in_place, &self.settings.readable_paths].concat();
        let launcher = moved_variables::to_lane(launcher, &lane.relocation(), &self.home.user, &unmoved);
        let launcher = self.confined(launcher.with_env(variables), &lane.directory(), |confinement| {
            let credentials = stray_credentials::in_places(&in_place, &self.home.user);
            confinement.set(Access::Read, in_place.into_iter().chain([lane.root().to_owned()]));
            confinement.set(Access::Hidden, credentials);
            confinement.set(Access::Write, lane.writable());
            Ok(())
        })?;
        // It lasts as long as the lane, since the set-up is not repeated for each job.
        self.with_home(launcher, &lane.root().join("home"))
    }

    /// The dependencies and tools that a lane has no copy of.
    fn used_in_place(&self, lane: &Lane, search_path: &OsStr) -> Result<Vec<PathBuf>> {
        let (checkout, shared) = (self.spec.repository()?, lane.shared());
        // Programs in an ignored folder exist only in the checkout. In any other, the lane has its own.
        let in_checkout = env::split_paths(search_path).map(|folder| real_path(&folder)).filter(|folder| {
            folder.starts_with(&checkout.top)
                && !folder.starts_with(lane.path())
                && !shared.iter().any(|shared| folder.starts_with(real_path(shared)))
                && checkout.git().command(["check-ignore", "--quiet", "--"]).arg(folder).run().is_ok()
        });
        let mut toolchains = Toolchains::new(&self.home.user);
        in_checkout.for_each(|folder| toolchains.add_folder(&folder));
        shared.iter().for_each(|folder| toolchains.add_installation(folder));
        Ok(toolchains.into_paths())
    }

    /// For a read job, which may also read `files` in its own folder.
    pub(super) fn reading_launcher(&self, files: Vec<PathBuf>) -> Result<Launcher> {
        let mut variables = Vec::new();
        let launcher = self.confined(self.launcher()?, &self.spec.root, |confinement| {
            let (root, checkout, home) = (self.spec.root.clone(), self.spec.checkout.clone(), self.home.user.clone());
            let view = self.cancel.meanwhile(move || ProjectView::of(&root, checkout.as_ref(), &home)).wait()??;
            let search_settings = self.files.folder.join("search-settings");
            variables.push(grok::leave_out_of_searches(&self.spec.root, &view.hidden, &search_settings)?);
            confinement.set(Access::Read, view.readable.into_iter().chain(files).chain([search_settings]));
            confinement.set(Access::Hidden, view.hidden);
            confinement.is_offline = true;
            Ok(())
        })?;
        Ok(launcher.with_env(variables))
    }

    fn launcher(&self) -> Result<Launcher> {
        let temp = self.make_temp_folder()?;
        let launcher =
            Launcher::new(&self.spec.id, is_withheld_from_tests, &self.settings.pass_env, None, self.cancel.clone());
        Ok(launcher.with_env(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &temp))))
    }

    /// Applies the rules that all jobs share. `own_rules` adds those of one kind of job.
    fn confined(
        &self,
        launcher: Launcher,
        directory: &Path,
        own_rules: impl FnOnce(&mut Confinement) -> Result<()>,
    ) -> Result<Launcher> {
        if self.settings.sandbox == Sandbox::Off {
            return Ok(launcher);
        }
        let (home, off_limits) = (&self.home.user, self.off_limits());
        let variable = |name| launcher.variables().get(OsStr::new(name)).cloned().unwrap_or_default();
        let mut real_paths = RealPaths::default();
        let mut is_outside = |path: &PathBuf| is_outside(&real_paths.of(path), &off_limits);
        let mut confinement = Confinement::of_system();
        confinement.protect(off_limits.iter().chain([home]).cloned());

        let (search_path, git) = (variable("PATH"), UserConfig::load(home));
        let tools: Vec<_> = readable::of_tools(home, &search_path).into_iter().filter(&mut is_outside).collect();
        let credentials = stray_credentials::in_places(&tools, home);
        confinement.set(Access::Read, tools);
        let lanes = self.settings.lanes_parent.iter().map(|parent| self.spec.root.join(parent));
        confinement.set(Access::Hidden, off_limits.iter().chain([home]).cloned().chain(lanes).chain(credentials));
        let settings = [registries::files(home), git.files, git.named, readable::version_files(&self.spec.root)];
        confinement
            .set(Access::Read, settings.into_iter().flatten().chain(readable::inherited(directory, &self.home.state)));
        confinement.set(Access::Read, self.spec.checkout.iter().flat_map(|checkout| checkout.git_data(home)));

        let shared =
            [Confinement::temp_folders(), ecosystem::package_caches(home), self.settings.writable_paths.clone()];
        confinement.set(
            Access::Write,
            shared.into_iter().flatten().filter(&mut is_outside).chain([variable("TMPDIR").into()]),
        );
        own_rules(&mut confinement)?;
        confinement.set(Access::Read, self.settings.readable_paths.iter().cloned());
        let runtime = stand_in_home::runtime_folder(variable("TMPDIR").as_ref())?;
        Ok(launcher.with_confinement(Some(confinement)).with_env(runtime))
    }

    /// No tool's folder and no shared folder opens these, whether it lies around them or in them.
    pub(super) fn off_limits(&self) -> Vec<PathBuf> {
        let of_git = self.spec.checkout.iter().flat_map(|checkout| [checkout.top.clone(), checkout.common_dir.clone()]);
        let own = [self.spec.root.clone(), self.home.state.clone(), self.home.settings_file().with_file_name("")];
        let all = own.into_iter().chain(of_git).chain(grok::home_path()).map(|path| real_path(&path));
        // A repository may lie around the whole home folder, and the user's tools are then inside it.
        let home = real_path(&self.home.user);
        all.filter(|folder| !home.starts_with(folder)).collect()
    }

    /// Not in the job's own folder: sockets are made in it, and their paths may have only about 100 bytes.
    fn make_temp_folder(&self) -> Result<PathBuf> {
        let off_limits = self.off_limits();
        let parent = Confinement::temp_folders()
            .into_iter()
            .find(|folder| folder.is_dir() && is_outside(&real_path(folder), &off_limits));
        let temp =
            parent.context("there is no temp folder outside the project")?.join(format!("grok-{}", self.spec.id));
        self.record(|trail| trail.temp = Some(temp.clone()))?;
        crate::process::create_private_dir(&temp).with_context(|| format!("cannot create {}", temp.display()))?;
        Ok(temp)
    }

    /// The profile of Grok's own that the worker runs under. A read job never takes one, as it might allow writes.
    pub(super) fn grok_sandbox(&self) -> Option<String> {
        grok::own_sandbox(&self.settings).filter(|_| self.spec.kind.writes() && self.spec.has_worker())
    }

    /// What the receipt says was in force.
    pub(super) fn sandbox_name(&self) -> String {
        match self.grok_sandbox() {
            Some(profile) => format!("grok:{profile}"),
            None if self.settings.sandbox == Sandbox::Off => "off".to_owned(),
            None if self.spec.kind.writes() => "workspace".to_owned(),
            None => "read-only".to_owned(),
        }
    }
}

fn is_outside(path: &Path, folders: &[PathBuf]) -> bool {
    !folders.iter().any(|folder| path.starts_with(folder))
}
