//! Keeping Gradle's and Maven's build folders warm.

use std::path::Path;

use crate::deps::BuildTool;
use crate::fs::is_named;

pub const GRADLE_SCRIPTS: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// Gradle compares the contents of each task's inputs and outputs with its history in `.gradle`. The results of tests
/// are not kept, so a test task is never up to date.
pub const GRADLE: BuildTool = BuildTool {
    recipes: GRADLE_SCRIPTS,
    is_build_folder: |folder| folder.ends_with(".gradle") || folder.ends_with("build") && folder.join("tmp").is_dir(),
    sources: &["java", "kt", "groovy", "scala"],
    notices_new_names: true,
    settings: &["JAVA_HOME"],
    is_intermediate: |file| {
        // In `.gradle` the history lies in a folder named after the version.
        starts_with(file, &["classes", "generated", "kotlin", "intermediates", "buildOutputCleanup", "*.*"])
            && file.iter().count() > 1
            || file.starts_with("tmp") && file.iter().any(|part| part.to_string_lossy().starts_with("compile"))
    },
};

/// Maven can leave a module's classes stale when another module changes, so any change to code starts afresh.
pub const MAVEN: BuildTool = BuildTool {
    recipes: &["pom.xml"],
    is_build_folder: |folder| folder.ends_with("target") && folder.join("maven-status").is_dir(),
    sources: &[],
    notices_new_names: false,
    settings: &["JAVA_HOME"],
    is_intermediate: |file| starts_with(file, &["*classes", "generated-*", "maven-status"]),
};

fn starts_with(file: &Path, folders: &[&str]) -> bool {
    file.iter().next().is_some_and(|first| is_named(&first.to_string_lossy(), folders))
}
