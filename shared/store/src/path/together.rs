//! Makes one slice of the requests that wait at the same moment, in a process that serves many.
//!
//! Only a few slices run at once, and a request that finds none running starts straight away. So the
//! slices grow with the load, and one that is alone waits for nothing.

use std::{
    collections::HashSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use baton_domain::{Outcome, Request};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout},
};

use super::{
    Job,
    lock::{BRIEF, Patience},
};
use crate::{Failure, Store};

const LANES: usize = 3;
const LARGEST_SLICE: usize = 64;

#[derive(Default)]
pub(crate) struct Waiting(Mutex<Lanes>);

#[derive(Default)]
struct Lanes {
    open: usize,
    requests: Vec<Waiter>,
    /// Those of the slices that are running. Another request of one would only wait for its locks.
    groups: HashSet<String>,
}

struct Waiter {
    job: Job,
    deadline: Instant,
    /// Dropped if the job is to run alone.
    answer: oneshot::Sender<Result<Outcome, Failure>>,
}

impl Lanes {
    /// A slice costs about as much as five of its requests, so a small one does not start beside large ones.
    fn is_worth_a_slice(&self) -> bool {
        self.requests.len() >= self.groups.len().min(LARGEST_SLICE)
    }
}

impl Waiting {
    /// Says whether a lane is to be opened for it.
    fn add(&self, waiter: Waiter) -> bool {
        let mut lanes = self.lanes();
        lanes.requests.push(waiter);
        let is_free = lanes.open < LANES && lanes.is_worth_a_slice();
        lanes.open += usize::from(is_free);
        is_free
    }

    /// Exchanges a lane's last `groups` for those of its next slice. With none, the lane is closed.
    fn next_slice(&self, groups: &mut HashSet<String>) -> Option<Vec<Waiter>> {
        let mut lanes = self.lanes();
        lanes.groups.retain(|group| !groups.contains(group));
        let most = if lanes.is_worth_a_slice() { LARGEST_SLICE } else { 0 };
        let Lanes { open, requests, groups: running } = &mut *lanes;
        let free = requests.extract_if(.., |it| !running.contains(&it.job.group));
        let slice = Vec::from_iter(free.take(most));
        *groups = slice.iter().map(|it| it.job.group.clone()).collect();
        running.extend(groups.iter().cloned());
        *open -= usize::from(slice.is_empty());
        Some(slice).filter(|it| !it.is_empty())
    }

    fn lanes(&self) -> MutexGuard<'_, Lanes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Like [`Self::run_one`], in a slice with whatever else is waiting.
    pub async fn run_together(&self, job: &Job, deadline: Instant) -> Result<Outcome, Failure> {
        // A function has one request at a time.
        if self.bell().is_some() {
            // Requests have no order, so a group only says which are likely to want the same locks.
            let Request { session_id, command_id, .. } = &job.request;
            let group = session_id.map_or_else(|| command_id.to_string(), |id| id.to_string());
            let (job, (answer, answered)) = (Job { group, ..job.clone() }, oneshot::channel());
            if self.waiting.add(Waiter { job, deadline, answer }) {
                tokio::spawn(self.clone().run_lane());
            }
            if let Ok(result) = answered.await {
                return result;
            }
        }
        self.run_one(job, deadline).await
    }

    async fn run_lane(self) {
        let mut groups = HashSet::new();
        while let Some(slice) = self.waiting.next_slice(&mut groups) {
            // A slice that is held up goes on by itself, and holds up none behind it.
            let _ = timeout(BRIEF, tokio::spawn(self.clone().answer(slice))).await;
        }
    }

    async fn answer(self, slice: Vec<Waiter>) {
        let Some(deadline) = slice.iter().map(|it| it.deadline).min() else { return };
        let results = match &Vec::from_iter(slice.iter().map(|it| &it.job))[..] {
            [alone] => vec![Some(self.run_one(alone, deadline).await)],
            jobs => self.as_one_slice(jobs, deadline).await,
        };
        for (waiter, result) in slice.into_iter().zip(results) {
            if let Some(result) = result {
                let _ = waiter.answer.send(result);
            }
        }
    }

    /// `None` for a job that must wait for a lock, or that may be to blame for a failure.
    async fn as_one_slice(
        &self,
        jobs: &[&Job],
        deadline: Instant,
    ) -> Vec<Option<Result<Outcome, Failure>>> {
        let outcomes = match self.attempt(jobs, Patience::Brief, deadline).await {
            Err(Failure::LockTimeout) => self.attempt(jobs, Patience::Try, deadline).await,
            first => first,
        };
        match outcomes {
            Ok(outcomes) => outcomes.into_iter().map(|it| it.map(Ok)).collect(),
            // It may have been committed, and is no fault of any one job.
            Err(failure @ (Failure::Unavailable(_) | Failure::OutOfTime)) => {
                vec![Some(Err(failure)); jobs.len()]
            }
            Err(_) => vec![None; jobs.len()],
        }
    }
}
