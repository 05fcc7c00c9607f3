//! The real `webhooks` and `webhook-sender`, on the rig.

use std::time::Duration;

use axum::response::IntoResponse;
use futures::future::join;
use serde_json::{Value, json};

use super::{
    hooks::{CONSOLE, Hooked, create},
    note,
};
use crate::rig::{Break, Rig, Statement, todays_functions};
use crate::support::{World, eventually, id_of, ok};

const SETTINGS: [(&str, &str); 2] =
    [("BATON_CONSOLE_URL", CONSOLE), ("BATON_ALLOW_PRIVATE_WEBHOOKS", "true")];

/// One invocation of the dispatcher, which has an hour.
async fn dispatch(rig: &Rig) -> Result<Value, String> {
    let mut dispatcher = rig.function_from(todays_functions(), "webhooks", &SETTINGS).await;
    dispatcher.timeout = Duration::from_hours(1);
    let invoked = tokio::time::timeout(Duration::from_mins(2), dispatcher.invoke(json!({})));
    invoked.await.expect("it goes on with no webhook")
}

/// Runs both until `count` deliveries have been tried, and then deletes the webhook, which must end the
/// dispatcher. Gives its ending, and those deliveries.
async fn until_tried(
    hooked: &Hooked,
    rig: &Rig,
    senders_settings: &[(&str, &str)],
    count: usize,
) -> (Result<Value, String>, Vec<Value>) {
    let mut sender =
        rig.function_from(todays_functions(), "webhook-sender", senders_settings).await;
    let send = async {
        loop {
            sender.invoke(rig.webhook_queues.next_round().await).await.unwrap();
        }
    };
    let watch = async {
        eventually("each has been tried, and its report deleted", async || {
            hooked.count("webhook_deliveries where attempts > 0").await == count
                && rig.webhook_queues.reports() == 0
        })
        .await;
        let deliveries = hooked.deliveries().await;
        hooked.act("delete").await;
        deliveries
    };
    tokio::select! {
        ended = join(dispatch(rig), watch) => ended,
        () = send => unreachable!(),
    }
}

#[tokio::test]
async fn with_no_webhook_the_dispatcher_returns() {
    let world = World::new().await;
    assert_eq!(dispatch(&Rig::around(&world.database.url).await).await, Ok(Value::Null));
}

#[tokio::test]
async fn items_and_answers_that_sqs_would_refuse_as_they_are_get_through() {
    let hooked = Hooked::new(json!({})).await;
    hooked.receiver.answer_by(|_| Some("\u{ffff}".into_response()));
    // Together they fit in a round, until they are escaped.
    let text = "\u{ffff}".repeat(39_000);
    for _ in 0..5 {
        note(&hooked, &*text).await;
    }
    let rig = Rig::around(&hooked.database.url).await;
    let (ending, deliveries) = until_tried(&hooked, &rig, &SETTINGS, 5).await;
    assert_eq!(ending, Ok(Value::Null));
    for delivery in deliveries {
        assert_eq!(delivery["status"], "delivered");
        assert_eq!(delivery["response"]["detail"], "\u{ffff}");
    }
    let posts = hooked.receiver.take();
    assert_eq!(posts.len(), 5);
    for post in posts {
        assert!(post.is_signed_with(&hooked.webhook["secret"]));
        assert!(post.json()["data"]["payload"]["text"] == text);
    }
}

#[tokio::test]
async fn the_dispatcher_goes_on_after_losing_the_database_and_says_so_at_its_end() {
    let hooked = Hooked::new(json!({"format": "slack"})).await;
    hooked.offer("criativo", "po").await;
    let rig = Rig::around(&hooked.database.url).await;
    rig.proxy.break_at(Statement::Commit, Break::CutBefore);
    let (ending, _) = until_tried(&hooked, &rig, &SETTINGS, 1).await;
    assert!(ending.unwrap_err().contains("unavailable"));
    let [post] = hooked.receiver.take().try_into().unwrap();
    assert!(post.body.contains(&format!("<{CONSOLE}#/projects/{}/inbox/", hooked.project)));
}

#[tokio::test]
async fn the_dispatcher_reads_the_reports_that_wait_before_it_begins_a_round() {
    let hooked = Hooked::new(json!({})).await;
    note(&hooked, 1).await;
    let rig = Rig::around(&hooked.database.url).await;
    let round =
        json!({"projectId": hooked.project, "webhookId": hooked.webhook["id"], "number": 0});
    for _ in 0..55 {
        rig.webhook_queues.report(&json!({"round": round, "responses": []}));
    }
    let watch = async {
        rig.webhook_queues.next_round().await;
        assert_eq!(rig.webhook_queues.reports(), 0);
        hooked.act("delete").await;
    };
    assert_eq!(join(dispatch(&rig), watch).await.0, Ok(Value::Null));
}

#[tokio::test]
async fn the_dispatcher_looks_for_reports_after_every_ten_rounds() {
    let hooked = Hooked::new(json!({})).await;
    for _ in 1..15 {
        ok(create(&hooked, json!({"url": hooked.receiver.url()})).await);
    }
    note(&hooked, 1).await;
    let rig = Rig::around(&hooked.database.url).await;
    tokio::select! {
        () = eventually("each has a round", async || rig.webhook_queues.rounds() == 15) => {}
        ending = dispatch(&rig) => panic!("{ending:?}"),
    }
    assert_eq!(rig.webhook_queues.most_rounds_in_a_row(), 10);
}

#[tokio::test]
async fn the_sender_keeps_to_public_addresses_unless_it_is_told_otherwise() {
    let hooked = Hooked::new(json!({})).await;
    note(&hooked, 1).await;
    let rig = Rig::around(&hooked.database.url).await;
    let off = [("BATON_ALLOW_PRIVATE_WEBHOOKS", "false")];
    let (_, deliveries) = until_tried(&hooked, &rig, &off, 1).await;
    assert_eq!(deliveries[0]["response"]["detail"], "it is not an `https` address");
    assert!(hooked.receiver.take().is_empty());
}

#[tokio::test]
async fn a_round_that_cannot_be_begun_holds_up_no_other_and_fails_the_dispatchers_run() {
    let hooked = Hooked::new(json!({})).await;
    let broken = ok(create(&hooked, json!({"url": hooked.receiver.url()})).await);
    let is_its = format!("new.webhook_id = '{}'", id_of(&broken));
    hooked.break_inserts("webhook_deliveries", &is_its, "data_exception").await;
    note(&hooked, 1).await;
    let rig = Rig::around(&hooked.database.url).await;
    let watch = async {
        rig.webhook_queues.next_round().await;
        eventually("its turn is over", async || rig.webhook_queues.rounds_in_a_row() == 0).await;
        hooked.database.execute("delete from webhook_deliveries; delete from webhooks").await;
    };
    assert!(join(dispatch(&rig), watch).await.0.unwrap_err().contains("planted"));
}
