//! How Baton is doing, at a glance.

use std::collections::BTreeMap;

use baton_domain::{
    Queue, Timestamp,
    letter::{CauseCount, LetterFilter, LetterStatus},
};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Failure, RunHealth, Store, Way, dead_letter::count_by_cause};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub queues: BTreeMap<Queue, Depth>,
    pub outbox: Backlog,
    /// Those that are parked.
    pub dead_letters: Vec<CauseCount>,
    #[serde(default)]
    pub runs: RunHealth,
}

/// SQS's own estimates; null when it did not answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Depth {
    pub waiting: Option<u64>,
    pub in_flight: Option<u64>,
}

/// The messages that are committed and not yet sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    pub unsent: i64,
    pub oldest_at: Option<Timestamp>,
    /// Zero when there is none.
    pub oldest_age_seconds: u64,
}

impl Store {
    pub async fn status(&self) -> Result<Status, Failure> {
        let arrears = self.arrears().await?;
        let depths = match &self.way {
            Way::Sent(outlet) => outlet.depths().await,
            Way::Kept(_) => self.kept_depths().await?,
        };
        Ok(Status { queues: depths.into_iter().collect(), ..arrears })
    }

    /// The part of the status that is in Postgres, which is all but the queues.
    pub async fn arrears(&self) -> Result<Status, Failure> {
        let (mut tx, now) = (self.db.snapshot_by_key().await?, self.now());
        // What is kept for the engine has been sent as far as Baton sends it.
        const UNSENT: &str = "select count(*), min(created_at) from outbox where not ($1 and queue = 'engine' and receives is not null)";
        let (unsent, oldest): (i64, Option<DateTime<Utc>>) =
            sqlx::query_as(UNSENT).bind(self.bell().is_some()).fetch_one(&mut *tx).await?;
        let parked = LetterFilter { status: Some(LetterStatus::Parked), ..LetterFilter::default() };
        let dead_letters = count_by_cause(&mut tx, &parked, None, now).await?;
        let runs = RunHealth::read(&mut tx, now).await?;
        tx.commit().await?;
        let oldest_at = oldest.map(Timestamp::from);
        let oldest_age_seconds = oldest_at.map_or(0, |oldest| now.since(oldest).as_secs());
        let outbox = Backlog { unsent, oldest_at, oldest_age_seconds };
        Ok(Status { queues: BTreeMap::new(), outbox, dead_letters, runs })
    }
}
