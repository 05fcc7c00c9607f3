//! The HTTP API of either runtime, whose processes are killed and frozen while they answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_domain::Answer;
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::sleep;
use uuid::Uuid;

use super::fleet::{Fleet, Worker};
use super::{PROCESSES_PER_FUNCTION, Run, SILENCE, rarity, visitor};
use crate::serve::{Served, Site};

/// A request, which has the same idempotency key however often it is sent.
#[derive(Clone, Debug)]
pub struct Call {
    /// A method and a path.
    route: String,
    body: Value,
    key: Uuid,
}

impl Call {
    pub fn new(route: String, body: Value) -> Self {
        Self { route, body, key: Uuid::new_v4() }
    }
}

/// For whichever process of a function is free.
type Event = (Value, oneshot::Sender<Value>);

pub enum Door {
    Functions { api: mpsc::UnboundedSender<Event>, poll: mpsc::UnboundedSender<Event> },
    Copies(Vec<Site>),
}

impl Door {
    pub fn of_functions(fleet: &Arc<Fleet>, tasks: &mut JoinSet<()>, rng: &mut Rng) -> Self {
        fleet.run.rig.secrets.put("token", &json!({"current": visitor::TOKEN}));
        let [api, poll] = ["api", "poll"].map(|name| {
            let (events, waiting) = mpsc::unbounded_channel();
            let waiting = Arc::new(Mutex::new(waiting));
            for _ in 0..2 * PROCESSES_PER_FUNCTION {
                tasks.spawn(invoke(fleet.clone(), name, waiting.clone(), rng.fork()));
            }
            events
        });
        Self::Functions { api, poll }
    }

    /// Two copies of `baton serve`, on one database.
    pub async fn of_serve(run: &Arc<Run>, tasks: &mut JoinSet<()>, rng: &mut Rng) -> Self {
        let options =
            ["--sample-users", "--allow-private-webhooks", "--database-url", &run.rig.proxy.url];
        let mut sites = Vec::new();
        for _ in 0..2 {
            let served = Served::start(&options).await;
            sites.push(served.site.clone());
            tasks.spawn(torment(run.clone(), served, rng.fork()));
        }
        Self::Copies(sites)
    }

    /// Sends it until it has an answer, as an SDK does.
    pub async fn call(&self, call: &Call) -> Answer {
        let started = Instant::now();
        for tries in 1.. {
            match self.try_once(call).await {
                Some(answer) if answer.status != 503 => return answer,
                last => assert!(started.elapsed() < SILENCE, "no answer to {call:?}: {last:?}"),
            }
            sleep(Duration::from_millis(20 * tries.min(25))).await;
        }
        unreachable!()
    }

    async fn try_once(&self, Call { route, body, key }: &Call) -> Option<Answer> {
        match self {
            Self::Functions { api, poll } => {
                let (method, path) = route.split_once(' ').unwrap();
                let mut event = visitor::event(method, path, body);
                event["headers"]["idempotency-key"] = key.to_string().into();
                let (answer, answered) = oneshot::channel();
                let function = if path.ends_with("/claim") { poll } else { api };
                function.send((event, answer)).ok()?;
                let answer: Value = answered.await.ok()?;
                let status = answer["statusCode"].to_string().parse().unwrap();
                Some(Answer { status, body: answer["body"].as_str().unwrap().parse().unwrap() })
            }
            Self::Copies(sites) => {
                let request = fastrand::choice(sites).unwrap().request(route, body);
                let response =
                    request.header("idempotency-key", key.to_string()).send().await.ok()?;
                Some(Answer {
                    status: response.status().as_u16(),
                    body: response.json().await.ok()?,
                })
            }
        }
    }
}

async fn invoke(
    fleet: Arc<Fleet>,
    name: &str,
    waiting: Arc<Mutex<mpsc::UnboundedReceiver<Event>>>,
    rng: Rng,
) {
    let mut worker = Worker::start(fleet, name.into(), rng).await;
    // Its invocations are many and short.
    worker.hurt_one_in = 40;
    loop {
        let Some((event, answer)) = waiting.lock().await.recv().await else { return };
        let ending;
        (worker, ending) = worker.invoke(event).await;
        ending.map(|it| answer.send(it.unwrap()));
    }
}

/// Freezes it and kills it in turn, after every so many commands. It does not start while Postgres is away.
async fn torment(run: Arc<Run>, mut served: Served, mut rng: Rng) {
    let most = (run.size / 4).min(500 * rarity(run.size));
    for n in 0.. {
        run.after(rng.usize(most / 2..most)).await;
        if n % 2 == 0 {
            run.freeze(served.pid(), &mut rng).await;
            continue;
        }
        run.note("kills of serve", 1);
        while served.try_restart().await.is_err() {
            sleep(Duration::from_millis(200)).await;
        }
    }
}
