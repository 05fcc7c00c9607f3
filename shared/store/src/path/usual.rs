//! Keeps the statements of mixed slices alike.
//!
//! Postgres plans each distinct statement on each connection, which takes several times as long as
//! running it, and there would be one for every mix of commands. So a slice of several kinds has each
//! part that such a slice has had before, with no rows where it needs none.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Job, load::Shape};

/// A table, and what is done to it.
pub type Part = (&'static str, &'static str);

#[derive(Clone, Default)]
pub struct Usual(Arc<Mutex<Parts>>);

#[derive(Default)]
struct Parts {
    lookups: BTreeMap<Part, Shape>,
    writes: BTreeSet<Part>,
}

impl Usual {
    /// `None` for jobs of one kind, which have few statements, and run sooner with no more than they need.
    pub fn of(&self, jobs: &[&Job]) -> Option<Self> {
        jobs.windows(2).any(|it| it[0].request.kind() != it[1].request.kind()).then(|| self.clone())
    }

    /// These lookups, and all earlier ones.
    pub fn lookups(&self, needed: BTreeMap<Part, Shape>) -> BTreeMap<Part, Shape> {
        let mut parts = self.parts();
        parts.lookups.extend(needed);
        parts.lookups.clone()
    }

    pub fn has_write(&self, part: Part, is_needed: bool) -> bool {
        let mut parts = self.parts();
        parts.writes.extend(is_needed.then_some(part));
        parts.writes.contains(&part)
    }

    /// After a failure for which a part may be to blame, and that would then fail every mixed slice.
    pub fn forget(&self) {
        *self.parts() = Parts::default();
    }

    fn parts(&self) -> MutexGuard<'_, Parts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
