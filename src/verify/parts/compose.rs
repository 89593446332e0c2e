//! The versions of one file, by the side that each part comes from.

use crate::contract::RepoPath;
use crate::git::{Change, Entry};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Base,
    Job,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreePart {
    Product,
    Tests,
    Runner,
}

/// Where each part of a tree comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sides {
    pub product: Side,
    pub tests: Side,
    pub runner: Side,
}

impl Sides {
    pub const CONTROL: Self = Self { product: Side::Job, tests: Side::Base, runner: Side::Base };
    pub const RUNNER_CONTROL: Self = Self { product: Side::Job, tests: Side::Job, runner: Side::Base };

    fn of(self, part: TreePart) -> Side {
        match part {
            TreePart::Product => self.product,
            TreePart::Tests => self.tests,
            TreePart::Runner => self.runner,
        }
    }
}

/// A changed file. Most belong to one part; some have a few lines of another inside them.
pub struct Piece {
    pub path: RepoPath,
    pub body: TreePart,
    pub inner: TreePart,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
    /// The job's body with the inner lines of the base.
    pub new_body: Option<Entry>,
    /// The body of the base with the job's inner lines.
    pub old_body: Option<Entry>,
    /// For product code that meddles with the runner, `new` and `new_body` with the meddling switched off.
    pub harmless: Option<[Option<Entry>; 2]>,
}

impl Piece {
    pub fn whole(change: &Change, part: TreePart) -> Self {
        let Change { path, old, new } = change.clone();
        Self { path, body: part, inner: part, old, new, new_body: new, old_body: old, harmless: None }
    }

    pub fn entry(&self, sides: Sides) -> Option<Entry> {
        let [new, new_body] = self.harmless.filter(|_| sides.runner == Side::Base).unwrap_or([self.new, self.new_body]);
        match (sides.of(self.body), sides.of(self.inner)) {
            (Side::Job, Side::Job) => new,
            (Side::Job, Side::Base) => new_body,
            (Side::Base, Side::Job) => self.old_body,
            (Side::Base, Side::Base) => self.old,
        }
    }
}
