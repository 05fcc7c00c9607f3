//! Lambda's part: keeps a process of a function fed, and now and then kills or freezes it at work.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use baton_domain::Queue;
use fastrand::Rng;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Run, rarity};
use crate::rig::Function;

const VISIBILITY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq)]
pub enum Faults {
    /// Processes are killed and frozen, and work that fails is tried again.
    Random,
    /// Each process stays warm to the end, and work that fails ends the run.
    None,
}

/// The processes of one build.
pub struct Fleet {
    pub run: Arc<Run>,
    pub folder: PathBuf,
    faults: Faults,
    /// By function: the messages, sweeps or rounds of requests that it has finished.
    pub handled: Mutex<BTreeMap<String, usize>>,
}

impl Fleet {
    pub fn new(run: &Arc<Run>, folder: &Path, faults: Faults) -> Arc<Self> {
        Arc::new(Self {
            run: run.clone(),
            folder: folder.into(),
            faults,
            handled: Mutex::default(),
        })
    }

    /// Adds one process of `sweep` and of each queue's function.
    pub fn launch(self: &Arc<Self>, tasks: &mut JoinSet<()>, database_url: &str, rng: &mut Rng) {
        for &queue in Queue::ALL.iter().filter(|&&queue| queue != Queue::Engine) {
            self.count(&queue.to_string(), 0);
            tasks.spawn(consume(self.clone(), queue, rng.fork()));
        }
        self.count("sweep", 0);
        tasks.spawn(sweep(self.clone(), database_url.into(), rng.fork()));
    }

    pub fn count(&self, function: &str, handled: usize) {
        *self.handled.lock().unwrap().entry(function.into()).or_default() += handled;
    }

    fn failed(&self, function: &str, what: &str) {
        let folder = self.folder.display();
        assert!(self.faults == Faults::Random, "{folder}/baton-{function} failed: {what}");
    }
}

/// A process, which is replaced when it is killed.
pub struct Worker {
    fleet: Arc<Fleet>,
    name: String,
    pub function: Function,
    /// Of its invocations.
    pub hurt_one_in: usize,
    rng: Rng,
    /// How long its last invocation took, so that a fault can fall anywhere in the next.
    pace: Duration,
}

impl Worker {
    /// What some function needs beside the rig's own.
    pub const SETTINGS: &[(&str, &str)] = &[
        ("BATON_SERVICE_TOKEN_SECRET", "token"),
        ("BATON_ALLOW_PRIVATE_WEBHOOKS", "true"),
        ("BATON_CONSOLE_URL", "https://baton.example/console/"),
    ];

    pub async fn start(fleet: Arc<Fleet>, name: String, rng: Rng) -> Self {
        let function = fleet.run.rig.function_from(&fleet.folder, &name, Self::SETTINGS).await;
        Self { fleet, name, function, hurt_one_in: 15, rng, pace: Duration::from_millis(20) }
    }

    /// The process that is there afterwards, and the ending unless it was killed.
    pub async fn invoke(self, event: Value) -> (Self, Option<Result<Value, String>>) {
        self.endure(async |function| function.invoke(event).await).await
    }

    async fn endure<T>(mut self, work: impl AsyncFnOnce(&mut Function) -> T) -> (Self, Option<T>) {
        let (run, kills) = (self.fleet.run.clone(), format!("kills of {}", self.name));
        // So that even a small run kills every function, and freezes one.
        let is_due = !run.has_met(&kills) || !run.has_met("freezes");
        let is_marked = self.fleet.faults == Faults::Random
            && (is_due || self.rng.usize(..self.hurt_one_in * rarity(run.size)) == 0);
        let fuse = if is_marked { self.pace.mul_f64(self.rng.f64()) } else { Duration::MAX };
        let (process, started) = (self.function.pid(), Instant::now());
        let mut work = Box::pin(work(&mut self.function));
        let ending = match timeout(fuse, &mut work).await {
            Ok(ending) => {
                self.pace = started.elapsed();
                Some(ending)
            }
            Err(_) if run.has_met(&kills) && self.rng.u8(..3) == 0 => {
                run.freeze(process, &mut self.rng).await;
                Some((&mut work).await)
            }
            Err(_) => None,
        };
        drop(work);
        if ending.is_none() {
            self.function.kill().await;
            run.note(&kills, 1);
            self = Self {
                hurt_one_in: self.hurt_one_in,
                ..Self::start(self.fleet, self.name, self.rng).await
            };
        }
        (self, ending)
    }
}

async fn consume(fleet: Arc<Fleet>, queue: Queue, rng: Rng) {
    let (sqs, mut worker) =
        (&fleet.run.rig.sqs, Worker::start(fleet.clone(), queue.to_string(), rng).await);
    loop {
        let batch = sqs.receive(queue);
        if batch.is_empty() {
            sleep(Duration::from_millis(10)).await;
            continue;
        }
        let all: Vec<_> = batch.iter().map(|message| message.id.clone()).collect();
        let failed;
        (worker, failed) = worker.endure(async |function| function.handle(&batch).await).await;
        if let Some(failed) = &failed {
            fleet.count(&worker.name, batch.len() - failed.len());
            if let Some(message) = batch.iter().find(|message| failed.contains(&message.id)) {
                fleet.failed(&worker.name, &message.body);
            }
        }
        // A deletion can be lost, and then what succeeded comes again.
        let again = failed.filter(|_| worker.rng.u8(..50) > 0).unwrap_or(all);
        sqs.settle(queue, &batch, &again, VISIBILITY);
    }
}

/// Ages the outbox before each sweep. That spares the wait for a row's grace period, and makes the
/// sweep race with functions that are still publishing.
async fn sweep(fleet: Arc<Fleet>, database_url: String, rng: Rng) {
    const AGE: &str = "update outbox set created_at = created_at - interval '1 min'
                       where id in (select id from outbox for update skip locked)";
    let mut worker = Worker::start(fleet.clone(), "sweep".into(), rng).await;
    loop {
        sleep(Duration::from_millis(worker.rng.u64(200..600))).await;
        // Both this and the sweep fail while Postgres is away.
        if let Ok(mut connection) = PgConnection::connect(&database_url).await {
            let _ = connection.execute(AGE).await;
        }
        let swept;
        (worker, swept) = worker.invoke(json!({})).await;
        match swept {
            Some(Ok(_)) => fleet.count("sweep", 1),
            Some(Err(error)) => fleet.failed("sweep", &error),
            None => {}
        }
    }
}
