//! The same faults behind the HTTP door, with runs, approvals and erasure, on each runtime.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::audit::{check, verify};
use super::caller::{self, Record, UNCOUNTED};
use super::door::Door;
use super::fleet::{Faults, Fleet};
use super::{
    PROCESSES_PER_FUNCTION, PROJECTS_AT_ONCE, Run, audience, engine, operator, outages, plan,
    work_off,
};
use crate::rig::{Cluster, Receiver, Rig, todays_functions};

const LONGEST_OUTAGE: Duration = Duration::from_secs(4);
/// One project in this many has a webhook.
const HOOKED: usize = 10;

#[tokio::test(flavor = "multi_thread")]
async fn under_kills_and_restarts_every_request_to_the_functions_ends_once() {
    let (mut rng, size) = plan("HTTP, functions", 10);
    let mut cluster = Cluster::create().await;
    let (run, mut tasks) = (Run::new(Rig::around(&cluster.url).await, None, size), JoinSet::new());
    let functions = Fleet::new(&run, todays_functions(), Faults::Random);
    for _ in 0..PROCESSES_PER_FUNCTION {
        functions.launch(&mut tasks, &cluster.url, &mut rng);
    }
    tasks.spawn(engine::listen(run.clone()));
    let door = Door::of_functions(&functions, &mut tasks, &mut rng);

    let records = play(&run, door, &mut cluster, &mut tasks, None, rng).await;
    run.until_drained(&cluster).await;
    tasks.shutdown().await;
    run.report(&["kills of api", "kills of poll", "kills of activate", "freezes"]);
    audit(records, &cluster).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn under_kills_and_restarts_every_request_to_serve_ends_once() {
    let (mut rng, size) = plan("HTTP, serve", 60);
    let mut cluster = Cluster::empty().await;
    let (run, mut tasks) = (Run::new(Rig::around(&cluster.url).await, None, size), JoinSet::new());
    let door = Door::of_serve(&run, &mut tasks, &mut rng).await;
    let receiver = audience::failing(rng.fork()).await;
    tasks.spawn(audience::hurry(cluster.url.clone(), || audience::PAST_A_HANG));

    let records = play(&run, door, &mut cluster, &mut tasks, Some(&receiver), rng).await;
    receiver.answer(200);
    tasks.spawn(audience::hurry(cluster.url.clone(), || 1));
    let due = "select e.id from events e join sessions s on s.id = session_id join webhooks using (project_id)";
    let mut due = HashSet::<Value>::from_iter(cluster.rows(due).await);
    run.note("events that a failing receiver took", due.len());
    work_off("the receiver has taken every event", async || {
        for post in receiver.take().into_iter().filter(|post| post.answered == Some(200)) {
            due.remove(&json!({"id": post.header("webhook-id")}));
        }
        due.len()
    })
    .await;
    tasks.shutdown().await;
    run.report(&["kills of serve", "freezes", "events that a failing receiver took"]);
    audit(records, &cluster).await;
}

async fn play(
    run: &Arc<Run>,
    door: Door,
    cluster: &mut Cluster,
    tasks: &mut JoinSet<()>,
    receiver: Option<&Receiver>,
    mut rng: Rng,
) -> Vec<Record> {
    let (door, length, outages) = (Arc::new(door), run.story_length(), rng.fork());
    tasks.spawn(operator::replay(run.clone(), door.clone()));
    let stories = (0..run.size.div_ceil(length)).map(|n| {
        let hook = receiver.filter(|_| n % HOOKED == 0).map(Receiver::url);
        tokio::spawn(caller::play(run.clone(), door.clone(), rng.fork(), length, n % 4 != 1, hook))
    });
    let mut records = Vec::new();
    let stories = stream::iter(stories).buffer_unordered(PROJECTS_AT_ONCE);
    let stories = async { records = stories.map(Result::unwrap).concat().await };
    tokio::select! {
        () = outages::during(run, cluster, LONGEST_OUTAGE, outages, stories) => records,
        ended = tasks.join_next() => panic!("a part of the rig ended: {ended:?}"),
    }
}

/// Holds what the answers said against what Postgres has, after all its restarts.
async fn audit(records: Vec<Record>, cluster: &Cluster) {
    let stored = format!(
        "select id, array(
             select type from events where session_id = it.id and type <> all ('{{{}}}') order by type collate \"C\"
         ) as events from sessions it where not erased
         union all select session_id, null from tombstones",
        UNCOUNTED.join(",")
    );
    let stored = cluster.rows(&stored).await;
    let (all, erased) =
        (records.len(), records.iter().filter(|(_, events)| events.is_none()).count());
    let mut said: HashMap<_, _> =
        records.into_iter().map(|(id, events)| (json!(id), json!(events))).collect();
    let differing: Vec<&Value> =
        stored.iter().filter(|it| said.remove(&it["id"]).as_ref() != Some(&it["events"])).collect();
    let left = cluster.rows("select id from events join tombstones using (session_id)").await;
    let failures = "select error from dead_letters where cause = 'internal_error'
                    union all select error from failed_deliveries where cause = 'internal_error'";
    let (sessions, breaches) = verify(cluster).await;
    let checks = [
        check(format!("each of {all} sessions is stored"), said),
        check("each has the events that its answers account for, once".into(), differing),
        check(format!("nothing is left of the {erased} that were erased"), left),
        check(
            "no failure was put down to a bug or a deadlock".into(),
            cluster.rows(failures).await,
        ),
        check(format!("verify finds nothing wrong in {sessions} sessions"), breaches),
    ];
    assert!(checks.iter().all(|&holds| holds), "a guarantee does not hold");
    assert!(erased > 0, "too small a run to erase anything");
}
