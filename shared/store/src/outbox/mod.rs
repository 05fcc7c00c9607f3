//! Messages are written with the change that causes them, and sent after its commit.
//!
//! The statement that writes them also looks for unsent rows of their groups. Where it finds none,
//! which is usual, they go out from memory. Otherwise [`publish`] sends the group from its oldest row.
//! A store with no outlet sends nothing: its rows are [`kept`] until they have been received.

mod instructions;
mod kept;
mod publish;

use baton_domain::{CommandId, LetterId, Message, Queue, Refusal, Timestamp};
use futures::future::BoxFuture;
pub use instructions::Instruction;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Depth, Failure, Store, Topic, path::Writes};

/// An outbox row.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    pub message: Message,
    /// The command that caused it.
    pub command_id: Option<CommandId>,
    /// That command's trace header.
    pub trace: Option<String>,
    /// The dead letter that it replays.
    pub letter: Option<LetterId>,
}

/// What became of the messages that an outlet was given. Any other may be taken at a later try.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sent {
    pub taken: Vec<Uuid>,
    /// Those that it will never take, with why.
    pub refused: Vec<(Uuid, String)>,
}

impl Sent {
    pub fn all(rows: &[Outgoing]) -> Self {
        Self { taken: rows.iter().map(|row| row.message.id).collect(), refused: Vec::new() }
    }

    /// Whether the rest of this row's group may go on.
    pub fn settles(&self, row: &Outgoing) -> bool {
        let id = row.message.id;
        self.taken.contains(&id) || self.refused.iter().any(|(refused, _)| *refused == id)
    }

    pub fn add(&mut self, other: Self) {
        self.taken.extend(other.taken);
        self.refused.extend(other.refused);
    }
}

/// Where messages go.
pub trait Outlet: Send + Sync {
    /// Sends in order. It may be given a message that it has taken before, under the same id.
    fn send<'a>(&'a self, messages: &'a [Outgoing]) -> BoxFuture<'a, Sent>;

    /// How full each queue is, for those where that can be told.
    fn depths(&self) -> BoxFuture<'_, Vec<(Queue, Depth)>> {
        Box::pin(std::future::ready(Vec::new()))
    }

    /// The `engine` queue's next messages, which it hides for a while. It may take a second if it may `linger`.
    fn receive(
        &self,
        _most: u8,
        _linger: bool,
    ) -> BoxFuture<'_, Result<Vec<Instruction>, Failure>> {
        Box::pin(std::future::ready(Ok(Vec::new())))
    }

    /// Deletes messages that were received.
    fn acknowledge<'a>(&'a self, _receipts: &'a [String]) -> BoxFuture<'a, Result<(), Refusal>> {
        Box::pin(std::future::ready(Ok(())))
    }
}

/// A message group of one queue: the unit of order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    queue: Queue,
    name: String,
}

impl Group {
    /// `None` for a queue that only a newer version knows, whose rows are left to that version.
    pub fn named((queue, name): (String, String)) -> Option<Self> {
        Some(Self { queue: Queue::named(&queue)?, name })
    }

    fn of(row: &Outgoing) -> Self {
        Self { queue: row.message.queue, name: row.message.group.clone() }
    }

    fn has(&self, row: &Outgoing) -> bool {
        self.queue == row.message.queue && self.name == row.message.group
    }
}

/// What to send once a transaction has committed.
#[derive(Default)]
pub(crate) struct Enqueued {
    /// Its rows that nothing is ahead of.
    first_in_line: Vec<Outgoing>,
    /// The groups that must be read back, to be sent from their oldest row.
    backed_up: Vec<Group>,
    /// What the bell is to ring for, if there is one.
    pub news: Vec<Topic>,
}

impl Enqueued {
    pub fn left_in(groups: Vec<Group>) -> Self {
        Self { backed_up: groups, ..Self::default() }
    }

    /// What a later statement of the same transaction enqueued.
    pub fn add(&mut self, later: Self) {
        self.first_in_line.retain(|row| !later.backed_up.iter().any(|group| group.has(row)));
        self.first_in_line.extend(later.first_in_line);
        self.backed_up.retain(|group| !later.backed_up.contains(group));
        self.backed_up.extend(later.backed_up);
        self.news.extend(later.news);
    }
}

impl Store {
    /// Runs `writes`, with `rows` added to the outbox.
    pub(crate) async fn enqueue(
        &self,
        tx: &mut PgConnection,
        mut writes: Writes,
        mut rows: Vec<Outgoing>,
        now: Timestamp,
    ) -> Result<Enqueued, Failure> {
        if !writes.wants(("outbox", "insert"), rows.len()) {
            return writes.execute(tx).await.map(|()| Enqueued::default());
        }
        writes.part("insert into outbox (id, queue, message_group, body, command_id, trace, letter_id, created_at, receives) select *, ");
        let is_kept = self.bell().is_some();
        writes.sql.push_bind(chrono::DateTime::from(now)).push(if is_kept {
            ", 0"
        } else {
            ", null"
        });
        let mut columns = writes.unnest(&rows);
        columns.add(|row| row.message.id);
        columns.add(|row| row.message.queue.to_string());
        columns.add(|row| row.message.group.as_str());
        columns.add(|row| row.message.body.as_str());
        columns.add(|row| row.command_id.as_ref().map(CommandId::as_str));
        columns.add(|row| row.trace.as_deref());
        columns.add(|row| row.letter.map(|letter| letter.0));
        columns.named("message");
        if is_kept {
            writes.execute(tx).await?;
            let news = rows.iter().map(|row| Topic::Queue(row.message.queue)).collect();
            return Ok(Enqueued { news, ..Enqueued::default() });
        }
        // A statement does not see the rows that it inserts, so it finds only those of earlier commits.
        writes.sql.push(format_args!(
            " returning queue, message_group)
              select own.* from (select distinct * from {}) own, lateral (
                  select from outbox where (message_group, queue) = (own.message_group, own.queue) limit 1
              ) ahead",
            writes.last_part()
        ));
        let backed_up = writes.sql.build_query_as().fetch_all(tx).await?;
        let backed_up: Vec<_> = backed_up.into_iter().filter_map(Group::named).collect();
        rows.retain(|row| !backed_up.iter().any(|group| group.has(row)));
        Ok(Enqueued { first_in_line: rows, backed_up, news: Vec::new() })
    }
}
