//! Old jobs whose work has landed go by themselves.

use serde_json::json;

use super::store;
use crate::support::*;

#[test]
fn old_landed_jobs_go_by_themselves_and_unapplied_work_never_does() {
    let world = World::new();
    let project = world.project(fixtures::MAKE);
    let names = ["applied", "merged", "unapplied", "deleted", "undone", "kept", "recent"];
    let [applied, merged, unapplied, deleted, undone, kept, recent] = names.map(|name| {
        world.model().script(&format!("Write {name}"), [write(name, name)]);
        let receipt = project.run(json!({"objective": format!("Write {name}"), "test_commands": ["true"]}));
        ["job_id", "branch"].map(|field| receipt[field].as_str().unwrap().to_owned())
    });
    project.git(&["merge", "--quiet", &merged[1]]);
    project.git(&["branch", "-D", &merged[1], &deleted[1]]);
    for [job, _] in [&applied, &undone, &kept, &recent] {
        project.bridge(&["apply", job]).output().success();
    }
    project.shell("rm undone");
    project.bridge(&["keep", &kept[0]]).output().success();
    let branches = project.branches();
    let age = "UPDATE jobs SET ended = ended - ?1, used = used - ?1 WHERE id != ?2";
    store(&world).execute(age, (31 * 24 * 3600 * 1000_i64, &recent[0])).unwrap();

    project.bridge(&["ask", "Why?"]).output().success();
    world.assert_no_process_is_left();

    let exists = |[job, _]: &[String; 2]| {
        let pin = project.git(&["for-each-ref", &format!("refs/grok-delegate/jobs/{job}")]);
        [project.json(&["show", job])["status"] == "ok", world.state().join("jobs").join(job).exists(), !pin.is_empty()]
    };
    assert_eq!([&applied, &merged].map(exists), [[false; 3]; 2]);
    assert_eq!([&unapplied, &deleted, &undone, &kept, &recent].map(exists), [[true; 3]; 5]);
    assert_eq!(project.branches(), branches);
}
