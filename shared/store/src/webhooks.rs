//! Beginning and settling webhooks' rounds. Nothing is held while a round is out.

use std::time::Duration;

use baton_domain::{
    DeliveryId, Due, ProjectId, Read, Report, Session, State, Timestamp, Webhook, WebhookDelivery,
    WebhookFormat, WebhookId,
    feed::{Entry, FeedItem},
};
use chrono::DateTime;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{
    Failure, Store,
    db::Lease,
    feed::{self, Stretch},
    path::{
        Writes,
        load::{self, Lookup, find, rows_of},
        lock,
    },
};

/// Of one round: items, and their bytes.
const ROUND: (usize, usize) = (100, 600_000);
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

impl Store {
    pub async fn has_webhooks(&self) -> Result<bool, Failure> {
        let mut tx = self.db.snapshot().await?;
        let found =
            sqlx::query_scalar("select exists (select from webhooks)").fetch_one(&mut *tx).await?;
        tx.commit().await.map(|()| found)
    }

    /// Those that may have something to send. They are shuffled, so that a caller short of time starves none.
    pub async fn due_webhooks(&self) -> Result<Vec<(ProjectId, WebhookId)>, Failure> {
        let mut tx = self.db.snapshot().await?;
        let query = sqlx::query_as("select * from due_webhooks($1) order by random()")
            .bind(DateTime::from(self.now()));
        let due: Vec<(Uuid, Uuid)> = query.fetch_all(&mut *tx).await?;
        tx.commit().await?;
        Ok(due.into_iter().map(|(project, id)| (ProjectId(project), WebhookId(id))).collect())
    }

    /// Moves the webhook along the feed, and begins a round if any delivery is then due.
    pub async fn begin_round(
        &self,
        project: ProjectId,
        id: WebhookId,
    ) -> Result<Option<Due>, Failure> {
        self.number_feed(project).await?;
        let (mut tx, now) = (self.lock_webhooks(project).await?, self.now());
        let waiting = rows_of::<WebhookDelivery>(
            "webhook_id = k.a::uuid and next_attempt_at <= k.b::timestamptz
             and (session_id is null or (
                 select pause is null and coalesce(held_until <= k.b::timestamptz, true)
                 from webhooks where (project_id, id) = (k.project, k.a::uuid)
             ))
             order by next_attempt_at, id limit 100",
        );
        let before =
            find(&mut tx, project, vec![load::project(), webhook(id), waiting.by(id).by(now)])
                .await?;
        let Some(webhook) = before.webhooks.get(&id).filter(|it| !it.is_busy(now)) else {
            return tx.commit().await.map(|()| None);
        };
        let (mut webhook, mut after) = (Webhook::clone(webhook), before.clone());
        let room =
            usize::from(webhook.room).min(ROUND.0 - before.webhook_deliveries.iter().count());
        if webhook.is_sending(now) && room > 0 {
            take_from_feed(&mut tx, &mut webhook, &mut after, room, now).await?;
        }
        let deliveries = with_items(&mut tx, &mut webhook, &mut after).await?;
        let round = (!deliveries.is_empty()).then(|| webhook.begin_round(now));
        let mut about = State { projects: after.projects.clone(), ..State::default() };
        if webhook.format == WebhookFormat::Slack && round.is_some() {
            let named = deliveries.iter().flat_map(|(_, item)| item).flat_map(named_by);
            about = find(&mut tx, project, named.chain([load::project()]).collect()).await?;
        }
        after.webhooks.put(webhook.clone());
        save(tx, project, before, after).await?;
        Ok(round.map(|round| Due { round, webhook, deliveries, about, now }))
    }

    pub async fn settle_round(&self, report: &Report) -> Result<(), Failure> {
        let project = report.round.project_id;
        let mut tx = self.lock_webhooks(project).await?;
        let tried = report
            .responses
            .iter()
            .map(|(id, _)| rows_of::<WebhookDelivery>("id = k.a::uuid").by(id));
        let before =
            find(&mut tx, project, tried.chain([webhook(report.round.webhook_id)]).collect())
                .await?;
        let mut after = before.clone();
        report.settle(&mut after, self.now());
        save(tx, project, before, after).await
    }

    /// With its project shared, as a command has it.
    async fn lock_webhooks(&self, project: ProjectId) -> Result<Lease<'_>, Failure> {
        let (shared, wait) = (lock::Projects::shared(project), lock::Patience::Wait);
        let (mut tx, mut held) = shared.begin(&self.db, wait, LOCK_TIMEOUT).await?;
        lock::within(&mut tx, [&lock::webhooks_key(project)], &[], wait, &mut held.states).await?;
        Ok(tx)
    }
}

fn webhook(id: WebhookId) -> Lookup {
    rows_of::<Webhook>("project_id = k.project and id = k.a::uuid").by(id)
}

/// Makes a delivery of each of the next items that the webhook wants.
async fn take_from_feed(
    tx: &mut PgConnection,
    webhook: &mut Webhook,
    state: &mut State,
    most: usize,
    now: Timestamp,
) -> Result<(), Failure> {
    let (project, types) = (webhook.project_id, webhook.wanted());
    let length = Stretch::length_for(most, types.is_some());
    let stretch = Stretch::after(tx, project, webhook.position, length).await?;
    let (start, entries) = (stretch.start.position, stretch.entries.clone());
    let page = stretch.page(tx, project, (types, None), (most, ROUND.1)).await?;
    if start > webhook.position {
        webhook.skipped_at = Some(now);
    }
    for item in &page.items {
        let (_, entry) = entries[(item.cursor.position - start - 1) as usize];
        state.webhook_deliveries.put(webhook.take(item, entry, DeliveryId(Uuid::now_v7()), now));
    }
    webhook.position = page.cursor.position;
    Ok(())
}

/// The deliveries of `state` that fit in a round. One whose session has been erased is dropped.
async fn with_items(
    tx: &mut PgConnection,
    webhook: &mut Webhook,
    state: &mut State,
) -> Result<Vec<(WebhookDelivery, Option<FeedItem>)>, Failure> {
    let mut due = Vec::from_iter(state.webhook_deliveries.iter().cloned());
    due.sort_by_key(|it| it.position);
    let entries: Vec<(i64, Entry)> = due.iter().filter_map(WebhookDelivery::entry).collect();
    let (items, is_cut) = feed::items(tx, webhook.project_id, &entries, None, ROUND).await?;
    let (mut items, mut round) = (items.into_iter().peekable(), Vec::new());
    for delivery in due {
        match items.next_if(|item| item.id == delivery.message_id) {
            None if is_cut && items.peek().is_none() => break,
            None if !delivery.is_test() => {
                state.webhook_deliveries.remove(&delivery.id);
                webhook.room += 1;
            }
            item => round.push((delivery, item)),
        }
    }
    Ok(round)
}

/// The rows that a person needs to make sense of an item.
fn named_by(item: &FeedItem) -> impl Iterator<Item = Lookup> + use<> {
    let subject = [item.handoff().map(Read::Handoff), item.approval().map(Read::Approval)];
    let session = rows_of::<Session>("id = k.a::uuid").by(item.session_id);
    subject.into_iter().flatten().map(|read| (&read).into()).chain([session])
}

async fn save(
    mut tx: Lease<'_>,
    project: ProjectId,
    before: State,
    after: State,
) -> Result<(), Failure> {
    let mut writes = Writes::default();
    writes.changes(&[(project, before)].into(), &[(project, after)].into());
    writes.execute(&mut tx).await?;
    tx.commit().await
}
