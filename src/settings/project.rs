//! Reading and writing `.grok-mcp.json`.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::CstRootNode;

use super::text_file::read_settings_file;
use crate::contract::{PROJECT_FILE, PathPattern, Preset, ProjectFile, Refusal, RefusalCode, RepoPath, json, limits};
use crate::fs::replace_file;

/// `None` if the project has not opted in.
pub fn load(root: &Path) -> Result<Option<ProjectFile>, Refusal> {
    read(root)?.map(|text| parse(root, &text)).transpose()
}

/// Sets the preset, creating the file if need be. All else in it stays as it was written.
pub fn write_preset(root: &Path, preset: Preset) -> Result<ProjectFile> {
    let text = read(root)?.unwrap_or_else(|| "{\n}\n".to_owned());
    let current = parse(root, &text)?;
    let document = CstRootNode::parse(&text, &Default::default())?;
    let object = document.object_value_or_set();
    match object.get("preset") {
        Some(property) => property.set_value(preset.into_str().into()),
        None => drop(object.append("preset", preset.into_str().into())),
    }
    let path = root.join(PROJECT_FILE);
    let changed = document.to_string();
    if changed != text {
        replace_file(&path, changed.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(ProjectFile { preset, ..current })
}

fn read(root: &Path) -> Result<Option<String>, Refusal> {
    read_settings_file(&root.join(PROJECT_FILE)).map_err(|error| invalid(root, error))
}

fn parse(root: &Path, text: &str) -> Result<ProjectFile, Refusal> {
    // serde would also read a struct from a list, and `[]` must not opt a project in.
    if !text.trim_start().starts_with('{') {
        return Err(invalid(root, "expected a JSON object at line 1 column 1"));
    }
    let file: ProjectFile = json::from_text(text).map_err(|error| invalid(root, &error).about(error.path()))?;
    for paths in [&file.protected_paths, &file.untested_paths] {
        if paths.len() > limits::LIST_ENTRIES {
            return Err(invalid(root, format_args!("a list of paths has more than {} entries", limits::LIST_ENTRIES)));
        }
        PathPattern::list(&RepoPath::default(), paths).map_err(|cause| invalid(root, cause))?;
    }
    if file.test_commands.iter().any(|command| command.trim().is_empty()) {
        return Err(invalid(root, "a test command is blank"));
    }
    Ok(file)
}

fn invalid(root: &Path, cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        RefusalCode::ProjectConfigInvalid,
        format!("{}: {cause}", root.join(PROJECT_FILE).display()),
        r#"Correct the file; the smallest valid one is {"preset": "standard"}."#,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changing_the_preset_keeps_the_rest() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join(PROJECT_FILE);
        std::fs::write(&path, "\u{feff}{\r\n\t\"note\": \"é\",\r\n\r\n\t\"preset\": \"CHEAP\"\r\n}").unwrap();
        assert_eq!(load(root.path()).unwrap().unwrap().preset, Preset::Cheap);
        write_preset(root.path(), Preset::Max).unwrap();
        assert_eq!(
            std::fs::read_to_string(&path).unwrap(),
            "{\r\n\t\"note\": \"é\",\r\n\r\n\t\"preset\": \"max\"\r\n}"
        );
    }

    #[test]
    fn a_bad_file_is_refused_with_its_place() {
        for text in ["{\n\"presett\": 1}", "{\n\"max_turns\": 0}", "{}\nx", "[]", ""] {
            let refusal = parse(Path::new("p"), text).unwrap_err();
            assert_eq!(refusal.code, RefusalCode::ProjectConfigInvalid);
            assert!(refusal.message.contains(&format!("line {} column", text.split('\n').count())), "{refusal}");
        }
    }
}
