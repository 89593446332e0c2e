//! Tells the packages that a job installed for the project from those that it installed on the side.
//!
//! A package that no manifest asks for would make the tests pass in the lane and fail for the user. Installing one is
//! no offence, since workers fetch linters and the like; it is only removed before the tests.

use super::words::Words;

pub struct InstalledPackage<T> {
    pub name: String,
    pub version: String,
    /// Whether the checkout has the package in another version.
    pub replaces: bool,
    /// Text that names the packages which this one needs.
    pub requires: String,
    pub location: T,
}

pub fn undeclared<T>(
    installed: Vec<InstalledPackage<T>>,
    mut mentions: Words,
    manifests_changed: bool,
) -> Vec<InstalledPackage<T>> {
    let (mut unpinned, mut rest): (Vec<_>, Vec<_>) =
        installed.into_iter().partition(|it| it.replaces && !manifests_changed && !mentions.contain(&it.version));
    loop {
        let declared: Vec<_> = rest.extract_if(.., |package| mentions.contain(&package.name)).collect();
        if declared.is_empty() {
            unpinned.append(&mut rest);
            return unpinned;
        }
        declared.iter().for_each(|package| mentions.add(&package.requires));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undeclared_names(manifest: &str, changed: bool, packages: &[(&str, &str, bool, &str)]) -> Vec<String> {
        let mut mentions = Words::default();
        mentions.add(manifest);
        let installed = packages.iter().map(|&(name, version, replaces, requires)| InstalledPackage {
            name: name.into(),
            version: version.into(),
            replaces,
            requires: requires.into(),
            location: (),
        });
        undeclared(installed.collect(), mentions, changed).into_iter().map(|package| package.name).collect()
    }

    #[test]
    fn what_a_declared_package_needs_is_declared() {
        let packages = [
            ("idna", "3", false, ""),
            ("Requests_Mock", "1", false, "requests>=2"),
            ("requests", "2", false, "idna<4"),
            ("ruff", "1", false, "mock"),
            ("mock", "1", false, ""),
        ];
        assert_eq!(undeclared_names("dependencies = ['requests-mock>=1']", true, &packages), ["ruff", "mock"]);
    }

    #[test]
    fn another_version_needs_a_pin_or_a_changed_manifest() {
        let packages = [("@scope/dep", "2.0.1", true, "")];
        assert_eq!(undeclared_names(r#""@scope/dep": "^1.0.0""#, false, &packages), ["@scope/dep"]);
        assert!(undeclared_names(r#""@scope/dep": "^2""#, true, &packages).is_empty());
        assert!(undeclared_names("'@scope/dep@2.0.1':", false, &packages).is_empty());
    }
}
