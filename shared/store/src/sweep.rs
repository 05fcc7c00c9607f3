//! What falls to the schedule: messages that a crash left, overdue offers, orphaned delegations, runs
//! that no claim comes for, idle sessions, feeds, and what has had its time.

use std::time::Duration;

use baton_domain::{Command, ProjectId, Request, SessionId};
use chrono::DateTime;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::types::Json;
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use crate::{
    Failure, Job, Store,
    outbox::{Enqueued, Group},
};

/// A younger outbox row may still be sent by the invocation that wrote it.
const OUTBOX_GRACE: Duration = Duration::from_secs(10);
const RECEIPTS_KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const PAGE: i64 = 100;
/// Finding idle sessions costs the same for few as for many.
const FOUND_AT_ONCE: i64 = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Swept {
    pub messages_sent: usize,
    pub offers_expired: usize,
    pub delegations_failed: usize,
    pub runs_failed: usize,
    pub sessions_advanced: usize,
    pub sessions_closed: usize,
    pub sessions_erased: usize,
    pub receipts_deleted: u64,
}

impl Store {
    /// Works until nothing is left or time is up. Each chore gets a share of the time, and runs even
    /// if one before it failed. Two sweeps may run at once.
    pub async fn sweep(&self, deadline: Instant) -> Result<Swept, Failure> {
        let half_of_the_rest =
            || Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let mut swept = Swept::default();
        let chores = [
            until(half_of_the_rest(), self.send_leftovers(&mut swept.messages_sent, deadline))
                .await,
            until(half_of_the_rest(), self.expire_offers(&mut swept.offers_expired, deadline))
                .await,
            until(half_of_the_rest(), self.fail_orphans(&mut swept.delegations_failed, deadline))
                .await,
            until(half_of_the_rest(), self.fail_spent(&mut swept.runs_failed, deadline)).await,
            until(half_of_the_rest(), self.advance_stalled(&mut swept.sessions_advanced, deadline))
                .await,
            until(half_of_the_rest(), self.close_idle(&mut swept.sessions_closed, deadline)).await,
            until(half_of_the_rest(), self.mark_past_failures()).await,
            until(half_of_the_rest(), self.tend_feeds()).await,
            until(half_of_the_rest(), self.erase_old(&mut swept.sessions_erased, deadline)).await,
            until(half_of_the_rest(), self.purge_all(deadline)).await,
            until(half_of_the_rest(), self.forget_finished()).await,
            until(deadline, self.delete_old_receipts(&mut swept.receipts_deleted)).await,
        ];
        chores.into_iter().collect::<Result<(), _>>().map(|()| swept)
    }

    /// Goes round the groups that have a leftover, a few pages of each at a time, until none gets further.
    async fn send_leftovers(&self, sent: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select queue, message_group from outbox where (message_group, queue) > ($2, $1) and created_at <= $3
            group by message_group, queue order by message_group, queue limit $4";
        let written_by = DateTime::from(self.now() - OUTBOX_GRACE);
        if self.bell().is_some() {
            return self.tidy_kept(written_by).await.map(|adopted| *sent = adopted);
        }
        let (mut after, mut sent_before_round) = (<(String, String)>::default(), 0);
        loop {
            let mut tx = self.db.snapshot().await?;
            let query = sqlx::query_as(SQL).bind(&after.0).bind(&after.1).bind(written_by);
            let groups: Vec<(String, String)> = query.bind(PAGE).fetch_all(&mut *tx).await?;
            after = groups.last().cloned().unwrap_or_default();
            if groups.is_empty() && std::mem::replace(&mut sent_before_round, *sent) == *sent {
                return tx.commit().await;
            }
            let left = Enqueued::left_in(groups.into_iter().filter_map(Group::named).collect());
            *sent += self.commit_and_publish(tx, left, deadline).await?;
        }
    }

    async fn expire_offers(&self, expired: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select id, project_id, session_id, json_build_object('handoffId', id) from handoffs
            where status = 'offered' and expires_at <= $2 and id > $1 order by id limit $3";
        self.step_overdue(SQL, Command::Expire, expired, deadline).await
    }

    async fn fail_orphans(&self, failed: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select id, project_id, session_id, json_build_object('delegationId', id) from delegations
            where status = 'pending' and id > $1 and (
                deadline <= $2 or (select status in ('closed', 'closed_abnormally') from sessions where id = session_id)
                or exists (
                    select from runs
                    where (session_id, delegation_id, status) = (delegations.session_id, delegations.id, 'cancelled') offset 0
                )
            )
            order by id limit $3";
        self.step_overdue(SQL, Command::FailOrphan, failed, deadline).await
    }

    /// A claim does this too, but there may be no worker left for the run's agent or version.
    async fn fail_spent(&self, failed: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select id, project_id, session_id, json_build_object('runId', id)
            from (select * from runs where ready_at <= $2 and status = 'leased' offset 0) lapsed
            where id > $1 order by id limit $3";
        self.step_overdue(SQL, Command::Lapse, failed, deadline).await
    }

    /// Sessions with an approval past its deadline; and those whose work waits for nothing, since a change of
    /// team, or an offer in another session, ended their offer.
    async fn advance_stalled(
        &self,
        advanced: &mut usize,
        deadline: Instant,
    ) -> Result<(), Failure> {
        const SQL: &str = "
            select session_id, project_id, session_id, '{}'::json from (
                select session_id, project_id from runs where status = 'waiting' and not continues
                union
                select session_id, project_id from messages it
                where status in ('queued', 'running', 'awaiting_person') and updated_at <= $2
                  and not exists (select from handoffs where session_id = it.session_id and status = 'offered' offset 0)
            ) waiting
            where session_id > $1 and not exists (
                select from runs where session_id = waiting.session_id and status in ('ready', 'leased', 'waiting')
                  and cause <> 'delegation' and (status <> 'waiting' or continues) offset 0
            )
            union all
            select distinct on (session_id) session_id, project_id, session_id, '{}'::json from approvals
            where status = 'pending' and expires_at <= $2 and session_id > $1
            order by 1 limit $3";
        self.step_overdue(SQL, Command::Advance, advanced, deadline).await
    }

    /// The rule has the last word on what is live. Asking here too spares it the sessions that wait for long.
    async fn close_idle(&self, closed: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select s.id, p.id, s.id, json_build_object('seq', s.seq, 'since', last.at)
            from projects p,
            lateral (select $2 - (p.policy ->> 'closeIdleAfterSeconds')::bigint * interval '1s' as at) cutoff,
            lateral (
                select id, seq, created_at from sessions
                where project_id = p.id and status in ('created', 'active', 'closing') and created_at <= cutoff.at
                offset 0
            ) s,
            lateral (
                select coalesce((select created_at from events where (session_id, seq) = (s.id, s.seq)), s.created_at) as at
            ) last
            where cutoff.at is not null and s.id > $1 and case when last.at <= cutoff.at then
                not exists (select from presences where session_id = s.id and phase <> 'abandoned' offset 0)
                and not exists (select from handoffs where session_id = s.id and status = 'offered' offset 0)
            end
            order by s.id limit $3";
        self.step_overdue(SQL, Command::CloseIdle, closed, deadline).await
    }

    async fn erase_old(&self, erased: &mut usize, deadline: Instant) -> Result<(), Failure> {
        const SQL: &str = "
            select s.id, p.id, s.id, '{}'::json from projects p, lateral (
                select id from sessions
                where project_id = p.id and status in ('closed', 'closed_abnormally') and not erased
                  and coalesce(closed_at, sent_at) <= $2 - (p.policy ->> 'retainDays')::int * interval '24h'
                offset 0
            ) s
            where p.policy ->> 'retainDays' is not null and s.id > $1 order by s.id limit $3";
        self.step_overdue(SQL, Command::EraseOld, erased, deadline).await
    }

    /// Runs `step`, through the same path as any command, for each row that `sql` finds overdue. A row has
    /// an id, a project, a session and the step's payload.
    async fn step_overdue<P: DeserializeOwned + Send + Unpin + 'static>(
        &self,
        sql: &'static str,
        step: fn(P) -> Command,
        done: &mut usize,
        deadline: Instant,
    ) -> Result<(), Failure> {
        let (mut after, now) = (Uuid::nil(), self.now());
        let mut failure = None;
        loop {
            let mut tx = self.db.snapshot().await?;
            let query =
                sqlx::query_as(sql).bind(after).bind(DateTime::from(now)).bind(FOUND_AT_ONCE);
            let rows: Vec<(Uuid, Uuid, Uuid, Json<P>)> = query.fetch_all(&mut *tx).await?;
            tx.commit().await?;
            let Some((last, ..)) = rows.last() else { return failure.map_or(Ok(()), Err) };
            after = *last;
            let job = |(id, project, session, Json(payload)): (Uuid, _, _, _)| {
                let request = Request::step(
                    id.into(),
                    ProjectId(project),
                    SessionId(session),
                    step(payload),
                    now,
                );
                Job { group: id.to_string(), ..request.into() }
            };
            for slice in rows.into_iter().map(job).collect::<Vec<_>>().chunks(PAGE as usize) {
                for result in self.run(slice, deadline).await {
                    match result {
                        // Closing or erasing a session writes no event.
                        Ok(it) => {
                            *done += usize::from(!it.events.is_empty() || it.answer.body == true)
                        }
                        Err(error) => failure = Some(error),
                    }
                }
            }
        }
    }

    async fn delete_old_receipts(&self, deleted: &mut u64) -> Result<(), Failure> {
        const SQL: &str = "
            with unstored as (delete from unstored_answers where created_at < $1),
                 cursors as (delete from letter_cursors where created_at < $1),
                 noted as (delete from failed_deliveries where failed_at < $1)
            delete from receipts where ctid = any (array(
                select ctid from receipts
                where created_at < $1 and not exists (
                    select from dead_letters letter
                    where receipts.sender = 'engine' and letter.project_id = receipts.project_id and letter.command_id = receipts.command_id
                )
                limit 10000
            ))";
        loop {
            let mut tx = self.db.begin().await?;
            let query = sqlx::query(SQL).bind(DateTime::from(self.now() - RECEIPTS_KEPT));
            let rows = query.execute(&mut *tx).await?.rows_affected();
            tx.commit().await?;
            if rows == 0 {
                return Ok(());
            }
            *deleted += rows;
        }
    }
}

/// Running out of time is no failure: the next sweep goes on from there.
async fn until(
    deadline: Instant,
    chore: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    timeout_at(deadline, chore).await.unwrap_or(Ok(()))
}
