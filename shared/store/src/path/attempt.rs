//! One transaction over one slice, in a number of round trips that does not grow with the slice.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use baton_domain::{
    Command, Outcome, ProjectId, Read, Scope, Standing, State, Timestamp, feed::Entry,
};
use sqlx::PgConnection;
use tokio::time::Instant;
use uuid::Uuid;

use super::{
    Job, Writes,
    load::{self, States, load},
    lock::{self, Held, Patience, Projects},
};
use crate::{
    Failure, Outgoing, Store, Topic,
    failure::{contained, in_time},
    outbox::Enqueued,
};

pub(super) struct Decided {
    before: States,
    after: States,
    now: Timestamp,
    /// `None` for a job that was put off: by a lock held elsewhere, or by a change to its project.
    pub outcomes: Vec<Option<Outcome>>,
}

impl Store {
    pub(super) async fn attempt(
        &self,
        jobs: &[&Job],
        patience: Patience,
        deadline: Instant,
    ) -> Result<Vec<Option<Outcome>>, Failure> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        if Instant::now() >= deadline {
            return Err(Failure::OutOfTime);
        }
        let written = async {
            let lock_timeout = patience.limit(self.wait_for_locks(deadline));
            let (mut tx, held) = projects(jobs).begin(&self.db, patience, lock_timeout).await?;
            let written = async {
                let decided = self.decide(&mut tx, jobs, held, patience).await?;
                write(self, &mut tx, jobs, decided).await
            };
            match contained(written).await {
                Ok(written) => Ok((tx, written)),
                Err(failure) => {
                    if let (Failure::Permanent(_), Some(usual)) = (&failure, self.usual.of(jobs)) {
                        usual.forget();
                    }
                    Err(tx.abandon(failure).await)
                }
            }
        };
        let (tx, (outcomes, outbox)) = in_time(deadline, written).await?;
        self.commit_and_publish(tx, outbox, deadline).await?;
        Ok(outcomes)
    }

    /// The server gives up on a lock before we give up on the server, so it can tell us so.
    pub(crate) fn wait_for_locks(&self, deadline: Instant) -> Duration {
        self.lock_timeout.min(deadline.saturating_duration_since(Instant::now()) / 2)
    }

    /// With the projects held, takes the other locks, loads, and decides.
    pub(super) async fn decide(
        &self,
        tx: &mut PgConnection,
        jobs: &[&Job],
        Held { mut states, busy }: Held,
        patience: Patience,
    ) -> Result<Decided, Failure> {
        let ready = Vec::from_iter(jobs.iter().copied().enumerate());
        let ready = put_off(ready, |(_, job)| (*job, busy.contains(&job.request.project_id)));
        let named = ready.iter().flat_map(|(_, Job { request, .. })| {
            Scope::named(request).map(|read| (request.project_id, (&read).into()))
        });
        load(tx, named.collect(), None, &mut states).await?;

        let scoped = ready.into_iter().map(|(i, job)| {
            let scope = Scope::of(&job.request, states.entry(job.request.project_id).or_default());
            (i, job, lock::keys(job.request.project_id, &scope), scope)
        });
        let mut ready: Vec<_> = scoped.collect();
        let needs = loop {
            let keys = Vec::from_iter(ready.iter().flat_map(|(_, _, keys, _)| keys));
            let needs: Vec<_> =
                ready.iter().map(|(_, job, _, scope)| (job.request.project_id, scope)).collect();
            let busy = lock::within(tx, keys, &needs, patience, &mut states).await?;
            if busy.is_empty() {
                break needs;
            }
            ready =
                put_off(ready, |(_, job, keys, _)| (*job, keys.iter().any(|it| busy.contains(it))));
        };
        // These were read before their locks were held.
        states
            .values_mut()
            .for_each(|it| (it.handoffs, it.delegations, it.runs) = Default::default());
        let reads = needs
            .iter()
            .flat_map(|(project, scope)| scope.reads.iter().map(|read| (*project, read.into())));
        let tombstones = needs.iter().flat_map(|(project, scope)| {
            let is_whole = |id: &_| {
                states.get(project).and_then(|it| it.sessions.get(id)).is_some_and(|it| !it.erased)
            };
            scope
                .sessions()
                .filter(move |id| !is_whole(id))
                .map(|id| (*project, load::tombstone(id)))
        });
        let lookups = reads.chain(tombstones).collect();
        load(tx, lookups, self.usual.of(jobs), &mut states).await?;

        // Read under the locks, so that within a destination time never runs backwards.
        let now = self.clock.now();
        let mut decided = Decided {
            before: states.clone(),
            after: states,
            now,
            outcomes: vec![None; jobs.len()],
        };
        for (i, job, _, scope) in ready {
            let state = decided.after.entry(job.request.project_id).or_default();
            // An earlier job may have changed what this one has to read: by a change of team, or by an
            // offer to an agent whom this one puts out of reach.
            let as_loaded = decided.before.get(&job.request.project_id);
            let may_differ = as_loaded.and_then(State::project).map(Arc::as_ptr)
                != state.project().map(Arc::as_ptr)
                || scope.reads.contains(&Read::SomePending);
            if may_differ && Scope::of(&job.request, state) != scope {
                break;
            }
            // The database counts what stories cover, once they are written.
            if scope.reads.contains(&Read::RuleCount)
                && as_loaded.is_some_and(|it| it.stories != state.stories)
            {
                break;
            }
            decided.outcomes[i] = Some(scope.decide(state, &job.request, now, &mut Uuid::now_v7));
        }
        Ok(decided)
    }
}

pub(super) fn projects(jobs: &[&Job]) -> Projects {
    Projects::of(jobs.iter().map(|Job { request, .. }| {
        (request.project_id, request.command.as_ref().is_ok_and(Command::reshapes_project))
    }))
}

/// Drops each job that is busy, and the later ones of its group.
fn put_off<'a, T>(mut items: Vec<T>, busy: impl Fn(&T) -> (&'a Job, bool)) -> Vec<T> {
    let mut waiting = HashSet::new();
    items.retain(|item| {
        let (job, busy) = busy(item);
        waiting.extend(busy.then_some(&job.group));
        !waiting.contains(&job.group)
    });
    items
}

pub(super) async fn write(
    store: &Store,
    tx: &mut PgConnection,
    jobs: &[&Job],
    Decided { before, after, now, outcomes }: Decided,
) -> Result<(Vec<Option<Outcome>>, Enqueued), Failure> {
    let done: Vec<_> = jobs
        .iter()
        .zip(&outcomes)
        .filter_map(|(job, outcome)| Some((*job, outcome.as_ref()?)))
        .collect();
    let outbox = done.iter().flat_map(|(job, outcome)| {
        outcome.messages.iter().map(|message| Outgoing {
            message: message.clone(),
            command_id: Some(job.request.command_id.clone()),
            trace: job.trace.clone(),
            letter: None,
        })
    });
    let outbox: Vec<_> = outbox.collect();
    let events: Vec<_> = done.iter().flat_map(|(_, outcome)| &outcome.events).collect();
    let unheard = done.iter().filter_map(|(Job { request, attempt, .. }, outcome)| {
        let unheard =
            outcome.standing == Standing::Unstored && !request.reply && !request.kind().is_step();
        Some((request.project_id, attempt.as_deref().filter(|_| unheard)?, &outcome.answer))
    });

    let mut writes = Writes::with(store.usual.of(jobs));
    writes.changes(&before, &after);
    writes.events(&events);
    let notes = if store.has_feed { notes(&done, &before, &after) } else { BTreeMap::new() };
    writes.feed_notes(&notes);
    writes.documents(done.iter().flat_map(|(_, outcome)| &outcome.filings));
    writes.unstored_answers(&unheard.collect::<Vec<_>>(), now);
    let replayed = done.iter().filter_map(|(job, outcome)| Some((job.letter?, *outcome)));
    writes.end_replays(&replayed.collect::<Vec<_>>(), now);
    let mut enqueued = store.enqueue(tx, writes, outbox, now).await?;
    if store.bell().is_some() {
        enqueued.news.extend(Topic::of_changes(&before, &after, now));
        enqueued.news.extend(notes.into_keys().map(Topic::Feed));
    }
    Ok((outcomes, enqueued))
}

/// What each project's feed gains: the events, and then what they leave to a person.
fn notes(
    done: &[(&Job, &Outcome)],
    before: &States,
    after: &States,
) -> BTreeMap<ProjectId, Vec<Entry>> {
    let (nothing, mut notes) = (State::default(), BTreeMap::new());
    for (project, state) in after {
        let own = done.iter().filter(|(job, _)| job.request.project_id == *project);
        let mut entries =
            Vec::from_iter(own.flat_map(|(_, outcome)| &outcome.events).map(Entry::of));
        entries.extend(Entry::decisions(before.get(project).unwrap_or(&nothing), state));
        notes.extend((!entries.is_empty()).then_some((*project, entries)));
    }
    notes
}
