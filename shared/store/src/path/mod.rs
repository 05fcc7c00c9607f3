//! Lock, load, decide, write, commit, publish: for a slice of commands, in one transaction.
//!
//! This file picks the slices, so that neither a held lock nor a bad command holds up its
//! neighbours. [`attempt`] runs one.

mod attempt;
mod column;
pub(crate) mod load;
pub(crate) mod lock;
mod tables;
mod together;
mod usual;
mod write;

use std::collections::{HashSet, VecDeque};

use baton_domain::{LetterId, Outcome, Request};
use sqlx::PgConnection;
pub(crate) use together::Waiting;
use tokio::time::Instant;
pub(crate) use usual::Usual;
pub(crate) use write::Writes;

use crate::{Failure, Store, failure::in_time, outbox::Enqueued};
use lock::Patience;

/// A request, and how it arrived.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub request: Request,
    /// Jobs of one group take effect in order: none runs after an earlier one has failed.
    pub group: String,
    /// The SQS message id, under which a refusal that leaves no receipt can be read.
    pub attempt: Option<String>,
    /// The trace header, which goes on with every message that this causes.
    pub trace: Option<String>,
    /// No retry follows, so a step that the flow can do without records its failure instead.
    pub last_chance: bool,
    /// The dead letter that this replays, which is told how it ended.
    pub letter: Option<LetterId>,
}

impl Job {
    /// Whether no other try should follow this failure of its own.
    pub fn is_ended_by(&self, failure: &Failure) -> bool {
        self.last_chance || failure.is_lasting()
    }
}

impl From<Request> for Job {
    fn from(request: Request) -> Self {
        Self {
            group: request.group(),
            request,
            attempt: None,
            trace: None,
            last_chance: false,
            letter: None,
        }
    }
}

impl Store {
    /// Runs the jobs, and gives each one's outcome in the same order. Returns by `deadline`, with no lock held.
    pub async fn run(&self, jobs: &[Job], deadline: Instant) -> Vec<Result<Outcome, Failure>> {
        let mut results = vec![Err(Failure::Behind); jobs.len()];
        let mut failed_groups = HashSet::new();
        let patience = if jobs.len() > 1 { Patience::Brief } else { Patience::Wait };
        let mut slices = VecDeque::from([((0..jobs.len()).collect::<Vec<_>>(), patience)]);

        while let Some((mut slice, patience)) = slices.pop_front() {
            slice.retain(|&i| !failed_groups.contains(&jobs[i].group));
            if let (&[i], Patience::Wait) = (slice.as_slice(), patience) {
                results[i] = self.run_one(&jobs[i], deadline).await;
                failed_groups.extend(results[i].is_err().then_some(&jobs[i].group));
                continue;
            }
            let members: Vec<_> = slice.iter().map(|&i| &jobs[i]).collect();
            match self.attempt(&members, patience, deadline).await {
                Ok(outcomes) => {
                    let mut busy = Vec::new();
                    for (i, outcome) in slice.into_iter().zip(outcomes) {
                        match outcome {
                            Some(outcome) => results[i] = Ok(outcome),
                            None => busy.push(i),
                        }
                    }
                    // Locks are often held together, so after waiting for one the rest are tried again.
                    let mut groups = by_group(jobs, busy).into_iter();
                    slices.extend(groups.next().map(|first| (first, Patience::Wait)));
                    slices.extend(
                        groups.reduce(|a, b| [a, b].concat()).map(|rest| (rest, Patience::Try)),
                    );
                }
                Err(Failure::LockTimeout) if patience == Patience::Brief => {
                    slices.push_front((slice, Patience::Try));
                }
                // To find whose fault it was, run each group alone, and then each job.
                Err(_) => match by_group(jobs, slice).as_slice() {
                    [group] => slices.extend(group.iter().map(|&i| (vec![i], Patience::Wait))),
                    groups => slices.extend(groups.iter().map(|group| (group.clone(), patience))),
                },
            }
        }
        results
    }

    /// A slice of one, which waits for its locks.
    pub async fn run_one(&self, job: &Job, deadline: Instant) -> Result<Outcome, Failure> {
        match self.alone(job, deadline).await {
            Err(failure) => self.give_up(job, failure, deadline).await,
            done => done,
        }
    }

    /// Ends a step that failed for good by recording that, so the flow goes on. For any other job,
    /// or if that write fails too, gives `failure` back.
    pub async fn give_up(
        &self,
        job: &Job,
        failure: Failure,
        deadline: Instant,
    ) -> Result<Outcome, Failure> {
        let step = job.request.command.as_ref().ok().filter(|_| job.is_ended_by(&failure));
        let Some(failed) = step.and_then(|step| step.failed(failure.to_string())) else {
            return Err(failure);
        };
        let record = Job { request: job.request.carrying(failed), ..job.clone() };
        self.alone(&record, deadline).await.map_err(|_| failure)
    }

    /// What the jobs would do now, in this order, by the real decision. Nothing is kept or sent.
    pub async fn preview(&self, jobs: &[Job], deadline: Instant) -> Result<Vec<Outcome>, Failure> {
        let preview = async {
            let mut tx = self.db.begin().await?;
            // Written too, since a constraint has a say.
            let (outcomes, _) = self.run_within(&mut tx, jobs, deadline).await?;
            tx.rollback().await?;
            Ok(outcomes)
        };
        in_time(deadline, preview).await
    }

    pub async fn preview_one(&self, job: &Job, deadline: Instant) -> Result<Outcome, Failure> {
        self.preview(std::slice::from_ref(job), deadline).await?.pop().ok_or(Failure::LockTimeout)
    }

    /// Lock, load, decide and write, in the caller's transaction. Also gives what to publish after it.
    pub(crate) async fn run_within(
        &self,
        tx: &mut PgConnection,
        jobs: &[Job],
        deadline: Instant,
    ) -> Result<(Vec<Outcome>, Enqueued), Failure> {
        let (mut outcomes, mut outbox) = (Vec::new(), Enqueued::default());
        while let rest @ [_, ..] = &Vec::from_iter(&jobs[outcomes.len()..])[..] {
            let held = attempt::projects(rest).lock(tx, self.wait_for_locks(deadline)).await?;
            let decided = self.decide(tx, rest, held, Patience::Wait).await?;
            let (decided, sent) = attempt::write(self, tx, rest, decided).await?;
            outcomes.extend(decided.into_iter().flatten());
            outbox.add(sent);
        }
        Ok((outcomes, outbox))
    }

    async fn alone(&self, job: &Job, deadline: Instant) -> Result<Outcome, Failure> {
        let outcomes = match self.attempt(&[job], Patience::Wait, deadline).await {
            // The winner has committed, so a second look sees what it wrote.
            Err(Failure::Conflict(_) | Failure::Duplicate(_)) => {
                self.attempt(&[job], Patience::Wait, deadline).await
            }
            first => first,
        };
        outcomes?.pop().flatten().ok_or(Failure::LockTimeout)
    }
}

fn by_group(jobs: &[Job], slice: Vec<usize>) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for i in slice {
        match groups.iter_mut().find(|group| jobs[group[0]].group == jobs[i].group) {
            Some(group) => group.push(i),
            None => groups.push(vec![i]),
        }
    }
    groups
}
