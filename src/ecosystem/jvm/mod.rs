//! Java and Kotlin, with Maven or Gradle.

use std::path::PathBuf;

use super::byproduct::Byproduct::{Cache, Scratch};
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign;
use super::byproduct::Sign::{Beside, Holds};
use super::caches::{UserFolders, made_for, variable, within};
use super::definition::LaneValue::Appended;
use super::definition::{Ecosystem, Manifest};

const GRADLE_SCRIPTS: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const BESIDE_GRADLE: Sign = Beside(GRADLE_SCRIPTS);

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "jvm",
    manifests: &[
        Manifest { names: GRADLE_SCRIPTS, locks: &["gradle.lockfile"] },
        Manifest { names: &["pom.xml"], locks: &[] },
    ],
    byproducts: &[
        Folder(&[".gradle"], &[BESIDE_GRADLE], Cache),
        Folder(&[".kotlin"], &[BESIDE_GRADLE], Scratch),
        Folder(
            &["build"],
            &[BESIDE_GRADLE, Holds(&["classes", "tmp", "reports", "generated", "intermediates", "kotlin"])],
            Scratch,
        ),
        Folder(
            &["target"],
            &[Beside(&["pom.xml", "build.sbt"]), Holds(&["*classes", "maven-status", "streams"])],
            Scratch,
        ),
    ],
    caches,
    // A daemon that a job started would serve the user's builds confined, and then be killed.
    variables: &[(
        "GRADLE_OPTS",
        Appended(" -Dorg.gradle.daemon=false -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process"),
    )],
};

fn caches(user: &UserFolders) -> Vec<PathBuf> {
    let gradle = variable("GRADLE_USER_HOME").unwrap_or_else(|| user.home.join(".gradle"));
    let gradle = within(&gradle, &["caches", "wrapper", "native", "daemon", "workers", "notifications", ".tmp"]);
    [made_for(&["mvn"], within(&user.home.join(".m2"), &["repository", "wrapper"])), gradle].concat()
}
