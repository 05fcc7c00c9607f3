//! Postgres, and the one path that every command takes through it.
//!
//! All of Baton's SQL is in this crate. [`Store::run`] is the path; the rest is what surrounds it.

mod accounts;
mod clock;
mod db;
mod dead_letter;
mod erase;
mod failure;
mod feed;
mod migrate;
mod news;
mod outbox;
mod path;
mod read;
mod receipt;
mod role;
mod runs;
mod status;
mod sweep;
mod verify;
mod webhooks;

use std::{sync::Arc, time::Duration};

pub use accounts::Account;
pub use clock::Clock;
pub use db::Database;
pub use dead_letter::{Desk, Parcel};
pub use failure::Failure;
pub use news::{Bell, Line, Topic};
pub use outbox::{Instruction, Outgoing, Outlet, Sent};
pub use path::Job;
pub use read::{
    After, ApprovalQuery, Cursor, EventQuery, ExportQuery, Exported, FeedQuery, HandoffQuery,
    InboxKind, InboxQuery, Limit, MessageQuery, PageQuery, PeopleQuery, Reader, RetentionQuery,
    RosterQuery, RunQuery, SessionQuery, SessionReader,
};
pub use role::Login;
pub use runs::{FailedRun, ReadyRuns, RunHealth};
pub use status::{Backlog, Depth, Status};
pub use sweep::Swept;
pub use verify::{Breach, Verified};

const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Store {
    db: Database,
    way: Way,
    clock: Clock,
    lock_timeout: Duration,
    has_feed: bool,
    marks: runs::Marks,
    waiting: Arc<path::Waiting>,
    usual: path::Usual,
}

/// What becomes of a message once it is committed.
#[derive(Clone)]
enum Way {
    Sent(Arc<dyn Outlet>),
    /// It stays in the outbox until it has been received and acknowledged.
    Kept(Arc<Bell>),
}

impl Store {
    pub fn new(db: Database, outlet: Arc<dyn Outlet>, clock: Clock) -> Self {
        Self::going(db, Way::Sent(outlet), clock)
    }

    /// For a process that stays up: its outbox is its queue, and each commit rings `bell`.
    pub fn keeping(db: Database, bell: Arc<Bell>, clock: Clock) -> Self {
        Self::going(db, Way::Kept(bell), clock)
    }

    fn going(db: Database, way: Way, clock: Clock) -> Self {
        let (marks, waiting, usual) = Default::default();
        Self { db, way, clock, lock_timeout: LOCK_TIMEOUT, has_feed: true, marks, waiting, usual }
    }

    /// Without one, whoever waits must look again and again.
    pub fn bell(&self) -> Option<&Arc<Bell>> {
        match &self.way {
            Way::Sent(_) => None,
            Way::Kept(bell) => Some(bell),
        }
    }

    /// How long a command waits for a lock before it is put off. Five seconds unless set.
    #[must_use]
    pub fn with_lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// For the benchmark, which measures what the feed costs.
    #[must_use]
    pub fn without_feed(self) -> Self {
        Self { has_feed: false, ..self }
    }

    pub fn database(&self) -> &Database {
        &self.db
    }

    pub fn now(&self) -> baton_domain::Timestamp {
        self.clock.now()
    }
}
