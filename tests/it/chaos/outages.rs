//! What goes wrong between Baton and Postgres.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{sleep, timeout};

use super::{Run, rarity};
use crate::rig::{Break, Cluster, SendFault, Shutdown, Statement};

/// Runs `work` while connections are cut and Postgres restarts. Some outages last until a message has
/// used up its receives, or for `longest`.
pub async fn during(
    run: &Run,
    cluster: &mut Cluster,
    longest: Duration,
    mut rng: Rng,
    work: impl Future,
) {
    let cuts = spoil_connections(run, rng.fork());
    tokio::select! {
        _ = futures::future::join(work, restart(run, cluster, longest, rng)) => {}
        () = cuts => unreachable!(),
    }
}

/// At even intervals of the run's progress.
async fn restart(run: &Run, cluster: &mut Cluster, longest: Duration, mut rng: Rng) {
    let restarts = (run.size / 2000 / rarity(run.size)).max(3);
    for n in 1..=restarts {
        while run.commands.load(Relaxed) < run.size * n / (restarts + 1) {
            sleep(Duration::from_millis(10)).await;
        }
        let how = if n % 2 == 0 { Shutdown::Fast } else { Shutdown::Immediate };
        let (sent, after) = (run.commands.load(Relaxed), run.started.elapsed());
        println!("{sent:>8} commands in {after:.0?}: {how:?} shutdown");
        run.note(&format!("{how:?} shutdowns of Postgres"), 1);
        let exhausted = run.rig.sqs.exhausted();
        cluster.stop(how).await;
        sleep(Duration::from_millis(rng.u64(..200))).await;
        let until_exhausted = async {
            while n % 3 == 1 && run.rig.sqs.exhausted() == exhausted {
                sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = timeout(longest, until_exhausted).await;
        cluster.start().await;
    }
}

/// Keeps cutting connections at BEGIN and COMMIT, and failing entries of batches. Never returns.
async fn spoil_connections(run: &Run, mut rng: Rng) {
    loop {
        let statement = rng.choice([Statement::Begin, Statement::Commit, Statement::Commit]);
        let how = rng.choice([Break::CutBefore, Break::CutAfter]);
        let mut cut = run.rig.proxy.break_at(statement.unwrap(), how.unwrap());
        run.rig.sqs.spoil(SendFault::FailEntry(rng.usize(..3)));
        sleep(Duration::from_millis(rng.u64(..400) * rarity(run.size) as u64)).await;
        run.note("cut connections", cut.try_recv().is_ok().into());
    }
}
