//! The feed and webhooks of real servers.

use futures::future::join;
use serde_json::{Value, json};

use super::{Desk, Served};
use crate::rig::Receiver;
use crate::support::{World, eventually, ok};

#[tokio::test]
async fn a_reader_of_one_copy_hears_what_another_commits() {
    let world = World::empty().await;
    let (one, other) = (Served::on(&world, &[]).await, Served::on(&world, &[]).await);
    let desk = Desk::open(&one.site, 600).await;
    let far = Desk { site: other.site.clone(), ..desk.clone() };
    let say = async {
        other.until_waiting(1).await;
        desk.say().await
    };
    let (page, message) =
        join(far.engine("GET /feed?after=now&waitSeconds=20", Value::Null), say).await;
    assert_eq!(ok(page)["items"][0]["payload"]["messageId"], message["id"]);
    // News of the desk's opening may come late, and wake it too.
    assert!(other.metric("baton_wakings_total").await >= 1.0);
}

#[tokio::test]
async fn a_receiver_that_hangs_delays_no_other_and_no_url_is_logged() {
    let world = World::empty().await;
    let served = Served::on(&world, &["--allow-private-webhooks"]).await;
    let desk = Desk::open(&served.site, 600).await;
    let (hanging, well) = (Receiver::start().await, Receiver::start().await);
    hanging.answer_by(|_| None);
    let mut secret = Value::Null;
    for receiver in [&hanging, &well] {
        let webhook = json!({"url": receiver.url(), "types": ["message.received"]});
        secret = ok(served
            .site
            .call(&format!("POST /projects/{}/webhooks", desk.project), webhook)
            .await)["secret"]
            .take();
    }
    for count in 1..=3 {
        desk.say().await;
        eventually("it is delivered", async || {
            well.posts().len() == count && !hanging.posts().is_empty()
        })
        .await;
    }
    assert!(well.posts().iter().all(|post| post.is_signed_with(&secret)));
    assert!(hanging.posts().iter().all(|post| post.answered.is_none()));
    assert!(["T0-secret", "whsec_"].iter().all(|it| !served.wrote("log").contains(it)));
}
