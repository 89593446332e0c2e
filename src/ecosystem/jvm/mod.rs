//! Java and Kotlin, with Maven or Gradle.

mod builds;
mod runner;

use std::path::PathBuf;

use builds::GRADLE_SCRIPTS;

use super::byproduct::Byproduct::{Doubtful, Scratch};
use super::byproduct::ByproductRule::Folder;
use super::byproduct::Sign;
use super::byproduct::Sign::{Beside, Holds};
use super::caches::{UserFolders, made_for, variable, within};
use super::definition::LaneValue::Appended;
use super::definition::{Ecosystem, Manifest};
use super::user_files::{Redirect, RegistryFile, UserFiles};

const BESIDE_GRADLE: Sign = Beside(GRADLE_SCRIPTS);

pub const ECOSYSTEM: Ecosystem = Ecosystem {
    name: "jvm",
    testing: runner::TESTING,
    manifests: &[
        Manifest { names: GRADLE_SCRIPTS, locks: &["gradle.lockfile"] },
        Manifest { names: &["pom.xml"], locks: &[] },
    ],
    providers: &[|saved| builds::GRADLE.provider(saved), |saved| builds::MAVEN.provider(saved)],
    install_by_hand: None,
    byproducts: &[
        Folder(&[".gradle", ".kotlin"], &[BESIDE_GRADLE], Scratch),
        Folder(
            &["build"],
            &[BESIDE_GRADLE, Holds(&["classes", "tmp", "reports", "generated", "intermediates", "kotlin"])],
            Doubtful,
        ),
        Folder(
            &["target"],
            &[Beside(&["pom.xml", "build.sbt"]), Holds(&["*classes", "maven-status", "streams"])],
            Doubtful,
        ),
    ],
    caches,
    // A daemon that a job started would serve the user's builds confined, and then be killed. The build cache holds
    // the results of tests, the worker's among them.
    variables: &[(
        "GRADLE_OPTS",
        Appended(
            " -Dorg.gradle.daemon=false -Dorg.gradle.caching=false \
            -Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process",
        ),
    )],
    user_files: USER_FILES,
};

const USER_FILES: UserFiles = UserFiles {
    tools: &["gradle", "maven", "sdkman", "jenv", "jdks", "jabba", "sbt", "ivy", "coursier", "konan", "kotlin"],
    places: &[
        "~/.m2",
        "~/Library/Java",
        "~/Android/Sdk",
        "~/Library/Android/sdk",
        "$JAVA_HOME",
        "$MAVEN_HOME",
        "$M2_HOME",
        "$GRADLE_HOME",
        "$GRADLE_USER_HOME",
        "$SDKMAN_DIR",
        "$ANDROID_HOME",
        "$ANDROID_SDK_ROOT",
        "$CLASSPATH",
    ],
    inherited: &[".mvn"],
    version_files: &[".java-version", ".sdkmanrc"],
    registries: &[
        RegistryFile::settings(&["~/.m2/settings.xml"], Redirect::Argument("MAVEN_ARGS", "--settings"), &["pom.xml"]),
        RegistryFile { needed_by_tests_with: &["pom.xml"], ..RegistryFile::logins(&["~/.m2/settings-security.xml"]) },
        RegistryFile::settings(
            &["$GRADLE_USER_HOME/gradle.properties", "~/.gradle/gradle.properties"],
            Redirect::Folder("GRADLE_USER_HOME"),
            &[".gradle", ".gradle.kts"],
        ),
        RegistryFile::settings(
            &[
                "~/.gradle/init.gradle",
                "~/.gradle/init.gradle.kts",
                "~/.gradle/init.d/*",
                "$GRADLE_USER_HOME/init.gradle",
                "$GRADLE_USER_HOME/init.gradle.kts",
                "$GRADLE_USER_HOME/init.d/*",
            ],
            Redirect::Impossible,
            &[".gradle", ".gradle.kts"],
        ),
        RegistryFile::logins(&[
            "~/.sbt/.credentials",
            "~/.ivy2/.credentials",
            "{config}/coursier/credentials.properties",
        ]),
    ],
};

fn caches(user: &UserFolders) -> Vec<PathBuf> {
    let gradle = variable("GRADLE_USER_HOME").unwrap_or_else(|| user.home.join(".gradle"));
    // Most projects start Gradle through a wrapper of their own, so its home folder is the sign that it is used.
    let programs = if gradle.is_dir() { ["gradle", "java"].as_slice() } else { &["gradle"] };
    let gradle = within(&gradle, &["caches", "wrapper", "native", "daemon", "workers", "notifications", ".tmp"]);
    [made_for(&["mvn"], within(&user.home.join(".m2"), &["repository", "wrapper"])), made_for(programs, gradle)]
        .concat()
}
