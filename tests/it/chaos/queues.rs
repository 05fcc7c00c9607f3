//! Commands on the queues, through every function, with an operator who replays and an audience that follows.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::task::JoinSet;

use super::audience::Audience;
use super::door::Door;
use super::fleet::{Faults, Fleet};
use super::{
    PROCESSES_PER_FUNCTION, PROJECTS_AT_ONCE, Run, audit, engine, operator, outages, plan, story,
};
use crate::rig::{Cluster, Rig, todays_functions};

const LONGEST_OUTAGE: Duration = Duration::from_secs(30);

#[tokio::test(flavor = "multi_thread")]
async fn under_kills_and_restarts_every_command_ends_once() {
    let (mut rng, size) = plan("queues", 30);
    let mut cluster = Cluster::create().await;
    cluster.execute(audit::KEEP_COMMITTED_MESSAGES).await;
    let rig = Rig::around(&cluster.url).await;
    let audience = Audience::gather(&rig, rng.fork(), size).await;
    let run = Run::new(rig, Some(audience), size);
    let mut fleet = JoinSet::new();
    fleet.spawn(engine::listen(run.clone()));
    let functions = Fleet::new(&run, todays_functions(), Faults::Random);
    for _ in 0..PROCESSES_PER_FUNCTION {
        functions.launch(&mut fleet, &cluster.url, &mut rng);
    }
    let door = Arc::new(Door::of_functions(&functions, &mut fleet, &mut rng));
    fleet.spawn(operator::replay(run.clone(), door));

    let (audience, mut followers) = (run.audience.as_ref().unwrap(), JoinSet::new());
    Audience::launch(&functions, &mut followers, &cluster.url, &mut rng);

    let length = run.story_length();
    let stories = (0..size.div_ceil(length))
        .map(|_| story::play(run.clone(), rng.fork(), length, story::EPISODES));
    let stories = stream::iter(stories.collect::<Vec<_>>()).map(tokio::spawn);
    let stories = stories.buffer_unordered(PROJECTS_AT_ONCE).for_each(async |end| end.unwrap());
    let play = async {
        outages::during(&run, &mut cluster, LONGEST_OUTAGE, rng, stories).await;
        run.until_drained(&cluster).await;
        operator::until_done(&cluster).await;
        run.until_drained(&cluster).await;
    };
    tokio::select! {
        () = play => fleet.shutdown().await,
        ended = fleet.join_next() => panic!("a part of the fleet ended: {ended:?}"),
        ended = followers.join_next() => panic!("a follower ended: {ended:?}"),
    }
    tokio::select! {
        () = audience.catch_up(&cluster) => followers.shutdown().await,
        ended = followers.join_next() => panic!("a follower ended: {ended:?}"),
    }

    run.note("messages out of receives", run.rig.sqs.exhausted());
    run.report(&[
        "kills of webhooks",
        "kills of webhook-sender",
        "freezes",
        "messages out of receives",
        "replays",
    ]);
    audit::audit(&run.rig.sqs.history(), &cluster).await;
    assert!(audience.audit(&cluster).await, "a guarantee of the feed does not hold");
}
