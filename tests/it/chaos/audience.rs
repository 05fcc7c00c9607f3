//! Who follows the projects: a reader of every feed, and webhooks whose receivers fail and hang.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use tokio::task::JoinSet;
use tokio::time::sleep;
use uuid::Uuid;

use super::fleet::{Fleet, Worker};
use super::{PROCESSES_PER_FUNCTION, PROJECTS_AT_ONCE, audit::check, rarity, visitor, work_off};
use crate::rig::{Cluster, Function, Receiver, Rig, todays_functions};
use crate::support::{OWNER, eventually};

/// One project in this many has a webhook to each receiver.
const HOOKED: usize = 3;
/// A hang holds a sender for ten seconds, so this leaves some of them free. Less often in a large run.
const HANG_EVERY: Duration = Duration::from_secs(5);
const SENDERS: usize = 4;
/// In seconds.
const WHOLE_LEASE: u64 = 60;
pub const PAST_A_HANG: u64 = 12;

pub struct Audience {
    receivers: [Receiver; 2],
    api: tokio::sync::Mutex<Function>,
    feeds: Mutex<Vec<Feed>>,
    /// The stories have ended, and the receivers are well.
    is_calm: AtomicBool,
}

/// What the reader has of one project.
struct Feed {
    project: Uuid,
    /// As a query.
    after: String,
    items: Vec<Value>,
    /// Whether it has been read to its end since the calm.
    is_whole: bool,
}

impl Audience {
    pub async fn gather(rig: &Rig, rng: Rng, size: usize) -> Self {
        let (failing, hanging) = (failing(rng).await, Receiver::start().await);
        let mut next_hang = Instant::now();
        hanging.answer_by(move |_| {
            if Instant::now() < next_hang {
                return Receiver::status(200);
            }
            next_hang = Instant::now() + HANG_EVERY * rarity(size) as u32;
            None
        });
        rig.secrets.put("token", &json!({"current": visitor::TOKEN}));
        let api = rig.function_from(todays_functions(), "api", Worker::SETTINGS).await.into();
        Self { receivers: [failing, hanging], api, feeds: Mutex::default(), is_calm: false.into() }
    }

    /// Follows a project of [`OWNER`]'s that has no event yet.
    pub async fn follow(&self, project: Uuid) {
        let is_hooked = {
            let mut feeds = self.feeds.lock().unwrap();
            feeds.push(Feed { project, after: String::new(), items: vec![], is_whole: false });
            (feeds.len() - 1).is_multiple_of(HOOKED)
        };
        for receiver in self.receivers.iter().filter(|_| is_hooked) {
            let path = format!("/projects/{project}/webhooks");
            let mut event = visitor::event("POST", &path, &json!({"url": receiver.url()}));
            event["requestContext"]["authorizer"]["jwt"]["claims"]["sub"] = OWNER.into();
            event["headers"]["idempotency-key"] = Uuid::new_v4().to_string().into();
            let mut api = self.api.lock().await;
            while body_of(api.invoke(event.clone()).await).is_none() {
                sleep(Duration::from_millis(50)).await;
            }
        }
    }

    pub fn launch(fleet: &Arc<Fleet>, tasks: &mut JoinSet<()>, database_url: &str, rng: &mut Rng) {
        for _ in 0..PROCESSES_PER_FUNCTION {
            tasks.spawn(dispatch(fleet.clone(), rng.fork()));
        }
        for _ in 0..SENDERS {
            tasks.spawn(send(fleet.clone(), rng.fork()));
        }
        tasks.spawn(read(fleet.clone(), rng.fork()));
        let run = fleet.run.clone();
        tasks.spawn(hurry(database_url.into(), move || {
            let queues = &run.rig.webhook_queues;
            match run.audience.as_ref().unwrap().is_calm.load(Relaxed) {
                // A round that waits its turn is not lost, and sending it again would only lengthen the queue.
                _ if queues.rounds() > SENDERS || queues.reports() > 10 => WHOLE_LEASE,
                true => 1,
                false => PAST_A_HANG,
            }
        }));
    }

    /// Once no more is written: the receivers recover, and everyone catches up.
    pub async fn catch_up(&self, cluster: &Cluster) {
        const BEHIND: &str = "
            select (select count(*) from webhook_deliveries where status <> 'delivered')
                   + sum(greatest((select max(last) from feed where project_id = it.project_id) - position, 0)) as items
            from webhooks it";
        self.receivers.iter().for_each(|receiver| receiver.answer(200));
        self.is_calm.store(true, Relaxed);
        let count = self.feeds.lock().unwrap().len();
        for i in 0..count {
            eventually("a feed is read", async || self.feeds.lock().unwrap()[i].is_whole).await;
        }
        let behind = async || cluster.rows(BEHIND).await[0]["items"].as_u64().unwrap() as usize;
        work_off("no webhook is behind", behind).await;
    }

    /// Prints its claims, and says whether they hold.
    pub async fn audit(&self, cluster: &Cluster) -> bool {
        let events = "select e.id, project_id, session_id from events e join sessions s on s.id = session_id order by e.seq";
        let events = cluster.rows(events).await;
        let feeds = self.feeds.lock().unwrap();
        let mut sessions = HashMap::<_, [Vec<&Value>; 2]>::new();
        for event in &events {
            let key =
                (event["project_id"].as_str().unwrap().parse().unwrap(), &event["session_id"]);
            sessions.entry(key).or_default()[0].push(&event["id"]);
        }
        let (mut read, mut repeats) = (HashSet::new(), Vec::new());
        for (feed, item) in feeds.iter().flat_map(|it| it.items.iter().map(move |item| (it, item)))
        {
            if !read.insert(&item["id"]) {
                repeats.push(item);
            }
            if !item["seq"].is_null() {
                sessions.entry((feed.project, &item["sessionId"])).or_default()[1]
                    .push(&item["id"]);
            }
        }
        let mut holds = check(format!("none of {} items was read twice", read.len()), repeats);
        holds &= check(
            format!("the reader has each of {} events, and each session in order", events.len()),
            sessions.values().filter(|[stored, read]| stored != read),
        );

        let due = Vec::from_iter(feeds.iter().step_by(HOOKED).flat_map(|feed| &feed.items));
        let due = HashSet::from_iter(due.iter().map(|item| item["id"].as_str().unwrap()));
        for (receiver, fault) in self.receivers.iter().zip(["failed", "hung on"]) {
            let (taken, not): (Vec<_>, Vec<_>) =
                receiver.posts().into_iter().partition(|post| post.answered == Some(200));
            let ids: HashSet<_> = taken.iter().map(|post| post.header("webhook-id")).collect();
            let (faults, again) = (not.len(), taken.len() - ids.len());
            holds &= check(
                format!(
                    "a receiver that {fault} {faults} requests took each of {} items and no other, with {again} repeats",
                    due.len()
                ),
                ids.symmetric_difference(&due),
            );
            assert!(faults > 0, "too small a run to meet every fault");
        }
        holds
    }
}

/// It fails one request in four.
pub async fn failing(mut rng: Rng) -> Receiver {
    let receiver = Receiver::start().await;
    receiver.answer_by(move |_| Receiver::status(*[500, 429].get(rng.usize(..8)).unwrap_or(&200)));
    receiver
}

/// Of a success. Only an outage may keep a request from one.
fn body_of(answer: Result<Value, String>) -> Option<Value> {
    let answer = answer.unwrap();
    if answer["statusCode"] == 503 {
        return None;
    }
    assert!(answer["statusCode"].as_u64() < Some(300), "{answer}");
    Some(answer["body"].as_str().unwrap().parse().unwrap())
}

/// Reads short pages through `poll`, of the projects that are at work; and after the calm, of each to its end.
async fn read(fleet: Arc<Fleet>, mut rng: Rng) {
    let audience = fleet.run.audience.as_ref().unwrap();
    let mut worker = Worker::start(fleet.clone(), "poll".into(), rng.fork()).await;
    loop {
        let is_calm = audience.is_calm.load(Relaxed);
        let next = {
            let feeds = audience.feeds.lock().unwrap();
            let (chosen, limit) = match is_calm {
                true => (feeds.iter().position(|feed| !feed.is_whole), 200),
                false => (rng.choice(feeds.len().saturating_sub(PROJECTS_AT_ONCE)..feeds.len()), 5),
            };
            chosen.map(|i| {
                let Feed { project, after, .. } = &feeds[i];
                (i, format!("/internal/projects/{project}/feed?limit={limit}{after}"))
            })
        };
        if !is_calm || next.is_none() {
            sleep(Duration::from_millis(30)).await;
        }
        let Some((i, address)) = next else { continue };
        let answer;
        (worker, answer) = worker.invoke(visitor::event("GET", &address, &Value::Null)).await;
        if let Some(page) = answer.and_then(body_of) {
            let feed = &mut audience.feeds.lock().unwrap()[i];
            feed.items.extend(page["items"].as_array().unwrap().clone());
            feed.after = format!("&after={}", page["cursor"].as_str().unwrap());
            feed.is_whole = is_calm && page["more"] == false;
        }
    }
}

async fn dispatch(fleet: Arc<Fleet>, rng: Rng) {
    let mut worker = Worker::start(fleet, "webhooks".into(), rng).await;
    // Its invocations are few and long.
    worker.hurt_one_in = 3;
    loop {
        // It stops a few seconds before that.
        worker.function.timeout = Duration::from_secs(6);
        (worker, _) = worker.invoke(json!({})).await;
        sleep(Duration::from_millis(50)).await;
    }
}

async fn send(fleet: Arc<Fleet>, rng: Rng) {
    let mut worker = Worker::start(fleet.clone(), "webhook-sender".into(), rng).await;
    worker.hurt_one_in = 6;
    loop {
        let ended;
        (worker, ended) = worker.invoke(fleet.run.rig.webhook_queues.next_round().await).await;
        ended.transpose().unwrap();
    }
}

/// Keeps ending the waits between tries, and the leases that are older than `lease` seconds.
pub async fn hurry(database_url: String, lease: impl Fn() -> u64) {
    loop {
        sleep(Duration::from_millis(500)).await;
        let left = WHOLE_LEASE - lease();
        let is_old = format!("busy_until < now() + interval '{left} s'");
        let sql = format!(
            "do $$ declare project uuid; begin
                 for project in select project_id from webhooks where {is_old}
                          union select project_id from webhook_deliveries where next_attempt_at > now()
                 loop
                     continue when not pg_try_advisory_xact_lock(hashtextextended('webhooks:' || project, 0));
                     update webhooks set busy_until = null where project_id = project and {is_old};
                     update webhook_deliveries set next_attempt_at = now() where project_id = project and next_attempt_at > now();
                 end loop;
             end $$"
        );
        // This fails while Postgres is away.
        if let Ok(mut connection) = PgConnection::connect(&database_url).await {
            let _ = connection.execute(AssertSqlSafe(sql)).await;
        }
    }
}
