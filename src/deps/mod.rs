//! The means by which an ecosystem gives a lane what git does not: dependencies and build folders.
//!
//! Two rules hold throughout. Nothing writable is shared with the checkout, and nothing that was built from other
//! sources is tested. An ecosystem implements [`Provider`] with these parts, and the lane drives all providers alike.

mod installs;
mod mirror;
mod provider;
mod reads;
mod seal;
mod site;
mod steps;
pub mod tracked;
pub mod unpacked;
mod vendored;
mod warm_builds;
mod words;

pub use installs::{InstalledPackage, undeclared};
pub use mirror::{CopyRules, Mirror};
pub use provider::{
    AuditFindings, Install, LaneEnvironment, LoadProvider, Loan, Provider, SealedFolder, Settling, Situation,
};
pub use reads::{ReadWatch, SourcesRead};
pub use seal::Seal;
pub use site::Site;
pub use steps::{FailedStep, Setup, SetupStep};
pub use tracked::TrackedFiles;
pub use vendored::Vendoring;
pub use warm_builds::BuildTool;
pub use words::{Words, normal_name};
