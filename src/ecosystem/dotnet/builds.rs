//! Keeping MSBuild's intermediate files warm. It copies them to `bin` again.

use crate::deps::BuildTool;

pub const PROJECTS: &[&str] = &["*.csproj", "*.fsproj", "*.vbproj"];

pub const MSBUILD: BuildTool = BuildTool {
    recipes: PROJECTS,
    is_build_folder: |folder| folder.ends_with("obj") && folder.join("project.assets.json").is_file(),
    sources: &["cs", "fs", "vb"],
    notices_new_names: false,
    settings: &["DOTNET_ROOT", "Configuration"],
    is_intermediate: |_| true,
};
