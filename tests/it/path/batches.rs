//! A batch is one transaction, yet each of its groups has its own fate.

use std::time::Duration;

use baton_domain::{Queue, Timestamp};
use serde_json::json;
use sqlx::types::chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{offer, offered};
use crate::support::{DEVELOPER, World, ending, eventually, with};

#[tokio::test]
async fn a_batch_commits_once_and_each_command_sees_those_before_it() {
    let world = World::empty().await;
    let commands = [
        world.command("project.put", json!({"name": "Shop"})),
        world.command("member.put", json!({"userId": DEVELOPER, "role": "owner"})),
        world.command("session.put", json!({"createdBy": DEVELOPER})),
        world.command("session.put", json!({"createdBy": DEVELOPER, "status": "closed"})),
        world.command("session.put", json!({"createdBy": DEVELOPER})),
    ];
    let batch = commands.map(|command| world.delivery("g", command));
    world.consume(Queue::Facts, &batch).await;

    assert_eq!(batch.map(|it| world.replies(&it)[0].status), [200, 200, 200, 200, 409]);
    assert_eq!(world.rows("select distinct xmin::text from receipts").await.len(), 1);
}

#[tokio::test]
async fn a_command_that_is_twice_in_a_batch_takes_effect_once() {
    let world = World::new().await;
    let first = offer(&world, "g", "po", "a");
    let batch = [first.clone(), offer(&world, "g", "po", "b"), world.delivery("g", &first.body)];
    world.consume(Queue::Offer, &batch).await;

    assert_eq!(offered(&world).await, ["a", "b"]);
    assert_eq!(world.replies(&batch[2]), world.replies(&first));
}

#[tokio::test]
async fn two_projects_that_take_one_session_id_in_a_batch_are_both_answered() {
    let world = World::new().await;
    let session = Uuid::new_v4();
    let open = || world.command_in(session, "session.put", json!({"createdBy": DEVELOPER}));
    let rival = with(open(), "projectId", world.add_project().await);
    let batch = [world.delivery("a", open()), world.delivery("b", rival)];
    world.consume(Queue::Facts, &batch).await;

    assert_eq!(ending(&world.replies(&batch[0])[0]), (200, ""));
    assert_eq!(ending(&world.replies(&batch[1])[0]), (404, "not_found"));
}

#[tokio::test]
async fn a_held_destination_delays_only_its_own_group() {
    let world = World::new().await;
    let held = world.hold_destination("po").await;
    let batch = [
        offer(&world, "a", "po", "held"),
        offer(&world, "a", "infra", "behind"),
        offer(&world, "b", "qa", "free"),
    ];
    tokio::join!(world.consume(Queue::Offer, &batch), async {
        eventually("the free offer is answered", async || world.replies(&batch[2]).len() == 1)
            .await;
        assert_eq!(offered(&world).await, ["free"]);
        held.release().await;
    });
    assert_eq!(offered(&world).await, ["free", "held", "behind"]);
}

#[tokio::test]
async fn a_lock_that_stays_held_fails_the_rest_of_its_group_and_leaves_no_lock_behind() {
    let mut world = World::new().await;
    world.store = world.store.clone().with_lock_timeout(Duration::from_millis(50));
    let held = world.hold_destination("po").await;
    let batch = [
        offer(&world, "a", "staff", "before"),
        offer(&world, "a", "po", "held"),
        offer(&world, "b", "qa", "free"),
        offer(&world, "a", "infra", "behind"),
    ];
    assert_eq!(world.deliver(Queue::Offer, &batch).await, [&*batch[1].id, &*batch[3].id]);
    assert_eq!(offered(&world).await, ["before", "free"]);

    held.release().await;
    let locks = "pg_locks join pg_database d on d.oid = database
                 where locktype = 'advisory' and datname = current_database()";
    assert_eq!(world.count(locks).await, 0);
}

#[tokio::test]
async fn a_command_that_can_never_succeed_is_parked_at_once_and_its_group_goes_on_in_order() {
    for fault in ["data_exception", "unique_violation", "undefined_column"] {
        let world = World::new().await;
        world.break_inserts("handoffs", "new.artifact_id like 'bad%'", fault).await;
        let batch = [
            offer(&world, "a", "po", "before"),
            offer(&world, "b", "qa", "other 1"),
            offer(&world, "a", "po", "bad 1"),
            offer(&world, "a", "po", "between"),
            offer(&world, "a", "po", "bad 2"),
            offer(&world, "a", "po", "behind"),
            offer(&world, "b", "qa", "other 2"),
        ];
        world.consume(Queue::Offer, &batch).await;

        assert_eq!(offered(&world).await, ["other 1", "other 2", "before", "between", "behind"]);
        let letters = "select message_id, cause, attempts from dead_letters where error like '%planted%' order by id";
        let letter =
            |i: usize| json!({"message_id": batch[i].id, "cause": "internal_error", "attempts": 1});
        assert_eq!(world.rows(letters).await, [letter(2), letter(4)], "{fault}");
        assert_eq!(world.outlet.engine_messages("command.dead_lettered").len(), 2);
    }
}

#[tokio::test]
async fn a_command_that_fails_for_now_holds_back_the_rest_of_its_group_and_is_not_parked() {
    for fault in ["disk_full", "deadlock_detected", "serialization_failure"] {
        let world = World::new().await;
        world.break_inserts("handoffs", "new.artifact_id = 'bad'", fault).await;
        let batch = [("a", "bad"), ("a", "behind"), ("b", "other")]
            .map(|(group, artifact)| offer(&world, group, "po", artifact));
        assert_eq!(world.deliver(Queue::Offer, &batch).await, [&*batch[0].id, &*batch[1].id]);

        world.repair_inserts().await;
        world.consume(Queue::Offer, &batch[..2]).await;
        assert_eq!(offered(&world).await, ["other", "bad", "behind"], "{fault}");
        assert_eq!(world.count("dead_letters").await, 0);
    }
}

#[tokio::test]
async fn a_command_whose_rule_panics_is_parked_and_its_neighbours_are_answered() {
    let world = World::new().await;
    let expiring = json!({"fromAgent": "criativo", "toAgent": "po", "expiresInSeconds": 60});
    let batch = [json!({}), expiring, json!({})]
        .map(|payload| world.delivery("g", world.command("handoff.offer", payload)));
    // At the end of time, working out a deadline overflows.
    let end = Timestamp::from(DateTime::<Utc>::MAX_UTC);
    world.clock.advance(end.since(world.clock.now()));
    world.consume(Queue::Offer, &batch).await;

    assert_eq!(batch.each_ref().map(|it| world.replies(it).len()), [1, 0, 1]);
    let letters =
        world.rows("select message_id from dead_letters where error like '%panicked%'").await;
    assert_eq!(letters, [json!({"message_id": batch[1].id})]);
}

#[tokio::test]
async fn a_command_sees_the_team_that_an_earlier_one_of_its_slice_set() {
    let world = World::new().await;
    let pending = world.offer("criativo", "po").await;
    let team =
        json!({"name": "Shop", "team": {"solo": ["criativo", "po"], "aliases": {"product": "po"}}});
    let jobs = [
        ("project.put", team),
        ("handoff.offer", json!({"fromAgent": "criativo", "toAgent": "product"})),
    ]
    .map(|(kind, payload)| world.command(kind, payload).to_string())
    .map(|body| baton_domain::Request::decode(&body, world.clock.now()).unwrap().into());
    let previewed = world.store.preview(&jobs, crate::support::deadline()).await.unwrap();
    let done = world.store.run(&jobs, crate::support::deadline()).await;
    for offered in [&previewed[1], done[1].as_ref().unwrap()] {
        assert_eq!(offered.answer.body["id"], pending);
    }
}

#[tokio::test]
async fn a_table_that_cannot_be_written_splits_no_batch_that_does_not_need_it() {
    let world = World::new().await;
    world
        .database.execute(
            "create function refuse() returns trigger language plpgsql as 'begin raise data_exception; end';
             create trigger refuse before insert or update on members execute function refuse()",
        )
        .await;
    let open = || world.command_in(Uuid::new_v4(), "session.put", json!({"createdBy": DEVELOPER}));
    let join = world.command("member.put", json!({"userId": "new", "role": "viewer"}));
    world.consume(Queue::Facts, &[world.delivery("a", join), world.delivery("b", open())]).await;
    assert_eq!(world.count("dead_letters").await, 1);

    let story = json!({"storyId": "s", "title": "Pay", "businessRuleIds": []});
    let batch = [open(), world.command("story.put", story)];
    let ids = batch.clone().map(|it| it["commandId"].as_str().unwrap().to_owned()).join("', '");
    world.consume(Queue::Facts, &batch.map(|it| world.delivery("c", it))).await;
    let commits = format!("select xmin::text from receipts where command_id in ('{ids}')");
    let [first, second] = world.rows(&commits).await.try_into().unwrap();
    assert_eq!(first, second);
}
