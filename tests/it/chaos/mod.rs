//! Many projects at once, while processes are killed and frozen, connections are cut and Postgres restarts.
//!
//! [`queues`] goes through every function, and [`http`] through the API of each runtime. The seed fixes
//! each project's choices and the odds of the faults. It cannot fix their timing.

mod area;
mod audience;
mod audit;
mod caller;
mod customers;
mod door;
mod engine;
mod fleet;
mod http;
mod operator;
mod outages;
mod queues;
mod story;
mod versions;
mod visitor;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::sleep;

use self::{audience::Audience, engine::Engine};
use crate::rig::{Cluster, Rig};
use crate::support::eventually;

const PROJECTS_AT_ONCE: usize = 100;
const PROCESSES_PER_FUNCTION: usize = 2;
/// A project that hears nothing for this long has lost a message.
const SILENCE: Duration = Duration::from_secs(240);
/// The fewest commands with which a part meets every fault.
const SMALLEST: usize = 400;

/// The seeded choices of a part that has this `percent` of the commands, and their number.
fn plan(part: &str, percent: usize) -> (Rng, usize) {
    let setting =
        |name, default: usize| std::env::var(name).map_or(default, |it| it.parse().expect(name));
    let (seed, all) = (setting("BATON_CHAOS_SEED", 1), setting("BATON_CHAOS_SIZE", 0));
    let size = (all * percent).div_ceil(100).max(SMALLEST);
    println!("chaos ({part}): seed {seed}, at least {size} commands");
    (Rng::with_seed(seed as u64), size)
}

/// A large run has more faults than a small one, and this many times as far apart.
fn rarity(size: usize) -> usize {
    (size / 20_000).clamp(1, 10)
}

/// Waits until none is `left`, for as long as they get fewer. A large run can end far behind.
async fn work_off(what: &str, mut left: impl AsyncFnMut() -> usize) {
    let (mut fewest, mut since) = (left().await, Instant::now());
    while fewest > 0 {
        sleep(Duration::from_millis(200)).await;
        let now = left().await;
        if now < fewest {
            (fewest, since) = (now, Instant::now());
        }
        assert!(since.elapsed() < SILENCE, "still waiting until {what}: {now} are left");
    }
}

/// What the parts of a run share.
struct Run {
    rig: Rig,
    engine: Engine,
    /// None where the previous release's functions work, which write no feed, and behind the HTTP door.
    audience: Option<Audience>,
    size: usize,
    /// Distinct readable commands that have been sent.
    commands: AtomicUsize,
    /// Those of them that were sent under session scope.
    per_session: AtomicUsize,
    /// How often each fault, and the like, has happened.
    noted: Mutex<BTreeMap<String, usize>>,
    started: Instant,
}

impl Run {
    fn new(rig: Rig, audience: Option<Audience>, size: usize) -> Arc<Self> {
        let (engine, commands, per_session, noted) = Default::default();
        Arc::new(Self {
            rig,
            engine,
            audience,
            size,
            commands,
            per_session,
            noted,
            started: Instant::now(),
        })
    }

    /// Short in a small run, which lasts as long as its longest story.
    fn story_length(&self) -> usize {
        (self.size / 25).clamp(20, 100)
    }

    /// Returns once so many more commands have been sent.
    async fn after(&self, commands: usize) {
        let then = self.commands.load(Relaxed) + commands;
        while self.commands.load(Relaxed) < then {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// With whatever locks it holds, and now and then for longer than others wait for one.
    async fn freeze(&self, process: Pid, rng: &mut Rng) {
        self.note("freezes", 1);
        kill(process, Signal::SIGSTOP).unwrap();
        let millis = if rng.u8(..40) == 0 { 6000 } else { rng.u64(..400) };
        sleep(Duration::from_millis(millis)).await;
        kill(process, Signal::SIGCONT).unwrap();
    }

    fn note(&self, what: &str, times: usize) {
        *self.noted.lock().unwrap().entry(what.into()).or_default() += times;
    }

    fn has_met(&self, what: &str) -> bool {
        self.noted.lock().unwrap().get(what).is_some_and(|&times| times > 0)
    }

    /// Prints what has happened, among which must be the `needed`.
    fn report(&self, needed: &[&str]) {
        let (all, per_session) = (self.commands.load(Relaxed), self.per_session.load(Relaxed));
        println!(
            "\n{:.0?}: {all} commands, {per_session} of them under session scope",
            self.started.elapsed()
        );
        self.noted.lock().unwrap().iter().for_each(|(what, times)| println!("{times:>8}  {what}"));
        assert!(0 < per_session && per_session < all, "too small a run to meet both scopes");
        for what in needed.iter().chain(&["cut connections"]) {
            assert!(self.has_met(what), "too small a run to have {what}");
        }
    }

    async fn until_drained(&self, cluster: &Cluster) {
        // Taking a row from the outbox fills a queue, and the reverse, so the queues are seen twice.
        eventually("the queues and the outbox are empty", async || {
            self.rig.sqs.is_empty()
                && cluster.rows("select from outbox").await.is_empty()
                && self.rig.sqs.is_empty()
        })
        .await;
    }
}
