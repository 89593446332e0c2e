//! C#, F# and Visual Basic.

mod builds;
mod runner;

use std::path::PathBuf;

use builds::PROJECTS;

use super::byproduct::Byproduct::Doubtful;
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign::{Beside, Holds};
use super::caches::{UserFolders, made_for, variable};
use super::definition::LaneValue::Fixed;
use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "dotnet",
    testing: runner::TESTING,
    manifests: &[
        Manifest { names: PROJECTS, locks: &["packages.lock.json"] },
        Manifest { names: &["Directory.Packages.props"], locks: &[] },
    ],
    providers: &[|saved| builds::MSBUILD.provider(saved)],
    install_by_hand: None,
    byproducts: &[Folder(
        &["bin", "obj"],
        &[Beside(PROJECTS), Holds(&["Debug", "Release", "project.assets.json"])],
        Doubtful,
    )],
    caches,
    // A build server that a job started would serve the user's builds confined, and then be killed.
    variables: &[
        ("MSBUILDDISABLENODEREUSE", Fixed("1")),
        ("DOTNET_CLI_USE_MSBUILD_SERVER", Fixed("0")),
        ("UseSharedCompilation", Fixed("false")),
    ],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["dotnet", "nuget", "templateengine"],
    places: &["$DOTNET_ROOT", "$DOTNET_CLI_HOME/.dotnet"],
    inherited: &["Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props"],
    version_files: &["global.json"],
    registries: &[
        RegistryFile::settings(
            &["~/.nuget/NuGet/NuGet.Config", "{config}/NuGet/NuGet.Config"],
            Redirect::Impossible,
            &["proj", ".sln", ".slnx"],
        ),
        RegistryFile::logins(&["~/.dotnet/corefx/cryptography/x509stores"]),
    ],
};

fn caches(user: &UserFolders) -> Vec<PathBuf> {
    let packages = variable("NUGET_PACKAGES").unwrap_or_else(|| user.home.join(".nuget/packages"));
    made_for(&["dotnet"], vec![packages, user.home.join(".local/share/NuGet")])
}
