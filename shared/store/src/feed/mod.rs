//! A project's feed.
//!
//! Transactions do not commit in the order of any id that they could draw, so a command only notes which
//! events it wrote. Whoever next wants the feed gives positions to the notes that have committed, under
//! a lock that no command takes. A late commit so gets a late position, and an open one holds up nothing.

mod read;

use std::{collections::BTreeMap, time::Duration};

use baton_domain::{ProjectId, feed::Entry};
use chrono::DateTime;
pub(crate) use read::{Stretch, items};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Failure, Store, path::Writes};

/// Of entries, and of webhooks' deliveries that have ended.
pub(crate) const KEPT: Duration = Duration::from_hours(30 * 24);
const NOTES_AT_ONCE: i32 = 5000;

impl Writes {
    pub(crate) fn feed_notes(&mut self, notes: &BTreeMap<ProjectId, Vec<Entry>>) {
        if !self.wants(("feed_notes", "insert"), notes.len()) {
            return;
        }
        // An array's elements cannot be arrays of different lengths, so each note is a slice of all the entries.
        let (mut sessions, mut seqs, mut slices) = (Vec::new(), Vec::new(), Vec::new());
        for (project, entries) in notes {
            slices.push((project.0, seqs.len() as i32 + 1, (seqs.len() + entries.len()) as i32));
            sessions.extend(entries.iter().map(|it| it.session.0));
            seqs.extend(entries.iter().map(|it| it.seq));
        }
        self.part("insert into feed_notes (project_id, sessions, seqs) select project, (");
        self.sql.push_bind(sessions).push(")[first:last], (").push_bind(seqs).push(")[first:last]");
        let mut columns = self.unnest(&slices);
        columns.add(|(project, ..)| *project);
        columns.add(|(_, first, _)| *first);
        columns.add(|(.., last)| *last);
        columns.named("note (project, first, last)");
    }
}

impl Store {
    /// Gives a position to everything of the project's that has committed.
    pub async fn number_feed(&self, project: ProjectId) -> Result<(), Failure> {
        loop {
            let mut tx = self.db.begin().await?;
            let query = sqlx::query_scalar("select number_feed($1, $2, $3)").bind(project.0);
            let query = query.bind(DateTime::from(self.now())).bind(NOTES_AT_ONCE);
            let numbered: i64 = query.fetch_one(&mut *tx).await?;
            tx.commit().await?;
            if numbered < NOTES_AT_ONCE.into() {
                return Ok(());
            }
        }
    }

    /// The position after which everything is yet to commit.
    pub async fn end_of_feed(&self, project: ProjectId) -> Result<i64, Failure> {
        self.number_feed(project).await?;
        let mut tx = self.db.snapshot_by_key().await?;
        let end = Stretch::after(&mut tx, project, i64::MAX, 0).await?.end;
        tx.commit().await.map(|()| end)
    }

    /// Numbers the feeds that nobody reads, and drops what is old. A feed's last row stays, to count on from.
    pub(crate) async fn tend_feeds(&self) -> Result<(), Failure> {
        const NOTED: &str = "select id from projects p where exists (select from feed_notes where project_id = p.id offset 0)";
        const OLD: &str = "
            with deliveries as (
                delete from webhook_deliveries
                where ctid = any (array(
                    select ctid from webhook_deliveries it
                    where created_at < $1
                      and (status <> 'pending' or not exists (select from webhooks where (project_id, id) = (it.project_id, it.webhook_id)))
                    limit 10000
                ))
                returning 1
            ), entries as (
                delete from feed where ctid = any (array(
                    select old.ctid from projects p, lateral (
                        select ctid, max(created_at) over (order by last) as at, lead(last) over (order by last) as next
                        from feed where project_id = p.id order by last limit 1000
                    ) old
                    where (select created_at from feed where project_id = p.id order by last limit 1) < $1
                      and old.at < $1 and old.next is not null
                ))
                returning 1
            )
            select exists (select from deliveries) or exists (select from entries)";
        let mut tx = self.db.snapshot().await?;
        let noted: Vec<Uuid> = sqlx::query_scalar(NOTED).fetch_all(&mut *tx).await?;
        tx.commit().await?;
        for project in noted {
            self.number_feed(ProjectId(project)).await?;
        }
        loop {
            let mut tx = self.db.begin().await?;
            let query = sqlx::query_scalar(OLD).bind(DateTime::from(self.now() - KEPT));
            let found_some: bool = query.fetch_one(&mut *tx).await?;
            tx.commit().await?;
            if !found_some {
                return Ok(());
            }
        }
    }
}

async fn has_notes(tx: &mut PgConnection, project: ProjectId) -> Result<bool, Failure> {
    let query = sqlx::query_scalar("select exists (select from feed_notes where project_id = $1)");
    Ok(query.bind(project.0).fetch_one(tx).await?)
}
