//! What the schedule finishes.

use std::time::Duration;

use baton_domain::Queue;
use baton_store::Swept;
use serde_json::json;

use super::offer;
use crate::support::{DEVELOPER, World, ok, with};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[tokio::test]
async fn what_could_not_be_sent_is_sent_by_a_later_sweep() {
    let world = World::new().await;
    let handoff = world.offer("criativo", "po").await;
    let accept =
        world.command("handoff.accept", json!({"handoffId": handoff, "userId": DEVELOPER}));
    let accept = [world.delivery("g", accept)];
    world.outlet.set_failing(true);
    world.consume(Queue::Accept, &accept).await;
    world.outlet.set_failing(false);

    assert_eq!(world.sweep().await.messages_sent, 0, "their own invocation may still send them");
    world.clock.advance(MINUTE);
    world.outlet.set_failing(true);
    assert_eq!(world.sweep().await.messages_sent, 0);
    world.outlet.set_failing(false);
    assert_eq!(world.sweep().await.messages_sent, 2);

    world.settle().await;
    assert_eq!(world.replies(&accept[0]).len(), 1);
    assert_eq!(world.outlet.engine_messages("agent.start").len(), 1);
    assert_eq!(world.sweep().await, Swept::default());
}

#[tokio::test]
async fn leftovers_of_more_than_a_page_are_sent_in_order() {
    let world = World::new().await;
    world.outlet.set_failing(true);
    let offers: Vec<_> = (0..130).map(|i| offer(&world, "g", "po", &i.to_string())).collect();
    for batch in offers.chunks(10) {
        world.consume(Queue::Offer, batch).await;
    }
    world.outlet.set_failing(false);
    world.clock.advance(MINUTE);
    world.sweep().await;

    let replies = world.outlet.engine_messages("reply");
    let artifacts = replies.iter().map(|reply| reply["body"]["artifactId"].as_str().unwrap());
    assert!(artifacts.eq((0..130).map(|i| i.to_string())));
}

#[tokio::test]
async fn one_sweep_empties_many_groups_a_long_one_and_a_heavy_one_each_in_order() {
    let world = World::new().await;
    for (group, rows, bytes) in
        [("n::text", 250, 1), ("'long'", 700, 1), ("'heavy'", 12, 1_000_000)]
    {
        let sql = format!(
            "insert into outbox (id, queue, message_group, body, created_at, written_at)
             select gen_random_uuid(), 'engine', {group}, n || repeat(' ', {bytes}), '2020-01-01',
                    now() + n * interval '1 ms'
             from generate_series(1, {rows}) n"
        );
        world.database.execute(sql).await;
    }
    assert_eq!(world.sweep().await.messages_sent, 962);

    for (group, rows) in [("long", 700), ("heavy", 12)] {
        let sent = world.outlet.take_if(|row| row.message.group == group);
        let numbers = sent.iter().map(|row| row.message.body.trim().parse::<i32>().unwrap());
        assert!(numbers.eq(1..=rows), "{group}");
    }
}

#[tokio::test]
async fn each_overdue_offer_expires_once_and_no_other_does() {
    let world = World::new().await;
    for (to, seconds) in [("po", Some(60)), ("qa", Some(60)), ("infra", Some(61)), ("staff", None)]
    {
        let offer = json!({"fromAgent": "criativo", "toAgent": to, "expiresInSeconds": seconds});
        ok(world.ask("handoff.offer", offer).await);
    }
    world.clock.advance(MINUTE);
    assert_eq!(world.sweep().await.offers_expired, 2);
    assert_eq!(world.sweep().await, Swept::default());

    let handoffs = world.handoffs().await;
    let statuses: Vec<_> = handoffs.iter().map(|handoff| &handoff["status"]).collect();
    assert_eq!(statuses, ["expired", "expired", "offered", "offered"]);
    assert_eq!(world.outlet.engine_messages("handoff.closed").len(), 2);
}

#[tokio::test]
async fn receipts_are_kept_for_thirty_days_and_while_a_dead_letter_refers_to_them() {
    let world = World::new().await;
    let command =
        world.command("story.put", json!({"storyId": "s", "title": "Pay", "businessRuleIds": []}));
    let command = with(command, "commandId", "parked");
    ok(world.send(&command).await);
    world.consume(Queue::Offer, &[world.delivery("g", command)]).await;

    world.clock.advance(30 * DAY);
    assert_eq!(world.sweep().await.receipts_deleted, 0);
    world.clock.advance(MINUTE);
    world.sweep().await;
    let kept = world.rows("select command_id from receipts").await;
    assert_eq!(kept, [json!({"command_id": "parked"})]);
}

#[tokio::test]
async fn a_sweep_that_went_silent_could_not_keep_its_locks() {
    let world = World::new().await;
    let check = "
        create function insist() returns trigger language plpgsql as $$ begin
            assert current_setting('idle_in_transaction_session_timeout') = '30s';
            return null;
        end $$;
        create trigger insist before update on runs execute function insist();
        create trigger insist before delete on receipts execute function insist()";
    world.database.execute(check).await;
    world.sweep().await;
}
