//! What erasure refuses, what it leaves, and what becomes of the session's commands.

use baton_domain::Queue;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::{close, converse, erase};
use crate::support::{DEVELOPER, OWNER, World, ending, id_of, ok};

#[tokio::test]
async fn only_a_session_that_has_ended_is_erased_and_then_its_routes_say_who_did_that() {
    let mut world = World::desk().await;
    converse(&world).await;
    let (kept, owner) = (world.session, world.user(OWNER).key("e"));
    assert_eq!(
        ending(&world.user(OWNER).post("S/erase", json!({})).await),
        (409, "session_not_ended")
    );
    world.session = world.resolve("thread_2").await;
    converse(&world).await;
    close(&world).await;

    let owner = owner.in_session(world.session);
    let tombstone = ok(owner.post("S/erase", json!({})).await);
    let by = json!({"kind": "user", "id": OWNER});
    assert_eq!(
        tombstone,
        json!({"sessionId": world.session, "erasedBy": by, "erasedAt": world.clock.now()})
    );
    assert_eq!(ok(owner.post("S/erase", json!({})).await), tombstone);
    for route in ["GET S", "GET S/events", "GET S/export", "POST S/erase", "POST S/handoffs"] {
        let (method, path) = route.split_once(' ').unwrap();
        let answer = world.user(OWNER).call(method, path, Value::Null).await;
        assert_eq!((ending(&answer), &answer.body["erasedBy"]), ((410, "erased"), &by), "{route}");
    }
    assert_eq!(world.user(OWNER).all("P/sessions/search?q=thread").await, [json!(kept)]);
    let feed = ok(world.engine().get("IP/feed?limit=200").await);
    assert_eq!(feed["items"].as_array().unwrap().len(), world.events(kept).await.len() + 1);
}

#[tokio::test]
async fn a_repeated_or_replayed_command_neither_brings_it_back_nor_runs_again() {
    let mut world = World::per_session().await;
    let resolve = world.command("session.resolve", json!({"key": "thread_1"}));
    world.session = id_of(&ok(world.send(&resolve).await)).parse().unwrap();
    let offer = world.command("handoff.offer", json!({"fromAgent": "po", "toAgent": "qa"}));
    ok(world.send(&offer).await);
    close(&world).await;
    // Its replay is on the queue when the session is erased.
    let put = world.command("session.put", json!({"createdBy": DEVELOPER}));
    world.consume(Queue::DeadLetter, &[world.delivery("g", &put)]).await;
    let replay = json!({"filter": {}, "force": true});
    ok(world.user_in("op", &["operator"]).post("/ops/dead-letters/replay", replay).await);
    erase(&world).await;
    world.settle().await;

    for command in [&resolve, &offer, &put] {
        assert_eq!(ending(&world.send(command).await), (410, "erased"), "{command}");
    }
    world.consume(Queue::DeadLetter, &[world.delivery("g", &offer)]).await;
    let letters = world.rows("select encode(body, 'escape') as body from dead_letters").await;
    assert_eq!(letters, [json!({"body": "Its session has been erased."})]);
    assert_eq!(
        world.count("sessions where key is not null or erased").await + world.count("events").await,
        0
    );
    assert_ne!(world.resolve("thread_1").await, world.session);
}

#[tokio::test]
async fn a_budget_keeps_what_was_spent_and_gets_back_what_was_reserved() {
    let mut world = World::new().await;
    let qa = world.qa_at_work(1000).await;
    let (running, failed) = (world.delegate(&qa, 100).await, world.delegate(&qa, 100).await);
    ok(world.ask("delegation.spend", json!({"delegationId": running, "micros": 40})).await);
    ok(world
        .ask(
            "delegation.resolve",
            json!({"delegationId": failed, "status": "failed", "failureOrigin": "infra"}),
        )
        .await);
    ok(world
        .ask(
            "area.decide",
            json!({"delegationId": failed, "leadAgent": "qa", "decision": "bloquear"}),
        )
        .await);
    world.settle().await;
    close(&world).await;
    erase(&world).await;

    let area = ok(world.user(OWNER).post("P/agent-areas/qa/unblock", json!({})).await);
    assert_eq!(
        json!([area["spentMicros"], area["reservedMicros"], area["blocked"]]),
        json!([40, 0, null])
    );
    assert_eq!(world.count("events").await, 0);
    // The ledger is checked against this delegation, and what the erased ones spent.
    world.session = world.add_session().await;
    world.delegate(&world.qa_at_work(1000).await, 100).await;
}

#[tokio::test]
async fn an_erasure_that_is_cut_short_is_ended_by_the_next_try_or_by_the_sweep() {
    let mut world = World::new().await;
    for finished_by_the_sweep in [false, true] {
        world.session = world.add_session().await;
        world.offer("po", "qa").await;
        close(&world).await;
        let many = format!(
            "insert into events select id, seq + n, gen_random_uuid(), 'note', 'agent', 'po', '{{}}', now()
             from sessions, generate_series(1, 6000) n where id = '{0}';
             update sessions set seq = seq + 6000 where id = '{0}'",
            world.session
        );
        world.database.execute(many).await;

        // Its second batch gets as far as the proposals.
        let gate = world.hold("lock table area_proposals").await;
        let kill = async {
            world.until_waiting(|| 1).await;
            let waiting =
                "pg_stat_activity where datname = current_database() and wait_event = 'relation'";
            world.rows(&format!("select pg_terminate_backend(pid) from {waiting}")).await;
        };
        let (cut_short, ()) =
            futures::join!(async { world.user(OWNER).post("S/erase", json!({})).await }, kill);
        gate.release().await;
        assert_eq!(ending(&cut_short), (503, "unavailable"));
        assert!((1..6000).contains(&world.events(world.session).await.len()));
        assert_eq!(ending(&world.user(OWNER).get("S/events").await), (410, "erased"));
        assert_eq!(world.breaches().await, [""; 0]);

        if finished_by_the_sweep {
            world.sweep().await;
        } else {
            assert_eq!(
                ending(&world.user(OWNER).post("S/erase", json!({})).await),
                (410, "erased")
            );
        }
        assert_eq!(world.count("events").await + world.count("sessions where erased").await, 0);
    }
}

#[tokio::test]
async fn an_offer_that_outlived_its_session_does_not_make_the_next_wait_for_the_purge() {
    let mut world = World::new().await;
    world.offer("po", "qa").await;
    close(&world).await;
    let owner = world.user(OWNER);
    world.session = world.add_session().await;
    let gate = world.hold("lock table erased_spend").await;
    let meanwhile = async {
        world.until_waiting(|| 1).await;
        world.offer("po", "qa").await;
        world.until_waiting(|| 1).await;
        gate.release().await;
    };
    ok(futures::join!(owner.post("S/erase", json!({})), meanwhile).0);
    assert_eq!(world.handoffs().await.len(), 1);
}

#[tokio::test]
async fn only_its_own_unsent_messages_and_letters_go_whatever_the_others_say() {
    let mut world = World::new().await;
    let other = world.session;
    world.session = uuid::Uuid::nil();
    ok(world.ask("session.put", json!({"createdBy": DEVELOPER})).await);
    world.outlet.set_failing(true);
    for (session, to, text) in [(world.session, "qa", "private"), (other, "staff", "kept")] {
        let context = json!({"type": "session.closed", "sessionId": world.session, "text": text});
        let offer = world.command_in(
            session,
            "handoff.offer",
            json!({"fromAgent": "po", "toAgent": to, "context": context}),
        );
        world.consume(Queue::Offer, &[world.delivery("g", &offer)]).await;
        world.consume(Queue::DeadLetter, &[world.delivery("g", &offer)]).await;
    }
    close(&world).await;
    erase(&world).await;
    for holder in [
        "outbox where body",
        "receipts where body::text",
        "dead_letters where encode(body, 'escape')",
    ] {
        let count = async |text| world.count(&format!("{holder} like '%{text}%'")).await;
        assert_eq!((count("private").await, count("kept").await), (0, 1), "{holder}");
    }
}

#[tokio::test]
async fn the_functions_role_has_no_other_way_to_an_event() {
    let world = World::new().await;
    world.offer("po", "qa").await;
    let mut functions = PgConnection::connect(&world.database.url).await.unwrap();
    for sql in [
        "select set_config('baton.purging', 'on', true); delete from events",
        "select set_config('baton.purging', 'on', true); update events set type = 'x'",
        "truncate events",
        "delete from tombstones",
        "update tombstones set erased_by = '{}'",
    ] {
        assert!(
            functions.execute(sql).await.unwrap_err().to_string().contains("permission denied"),
            "{sql}"
        );
    }
    // With no tombstone; with one in a table of its own; and with a true one, of a session that has not ended.
    let purge = format!("select purge_erased('{}', '{{{}}}', 100)", world.project, world.session);
    let tombstone = format!(
        "insert into tombstones values ('{}', '{}', '{{}}', now())",
        world.project, world.session
    );
    let ended = "update sessions set erased = true, status = 'closed'";
    for steps in [
        ended.to_owned(),
        format!("{ended}; create temp table tombstones (like tombstones); {tombstone}"),
        format!("update sessions set erased = true; {tombstone}"),
    ] {
        functions.execute(AssertSqlSafe(format!("begin; {steps}; {purge}"))).await.unwrap();
        assert_eq!(functions.fetch_all("select from events").await.unwrap().len(), 1, "{steps}");
        functions.execute("rollback").await.unwrap();
    }
    let as_the_owner = world.database.connect().await.execute("delete from events").await;
    assert!(as_the_owner.unwrap_err().to_string().contains("never changed or deleted"));
}

#[tokio::test]
async fn a_receipt_of_the_first_release_is_found_by_what_its_answer_names() {
    let world = World::new().await;
    let offer = json!({"fromAgent": "po", "toAgent": "qa", "context": {"a": "private"}});
    let id = ok(world.ask("handoff.offer", offer.clone()).await)["id"].take();
    ok(world
        .ask("handoff.reject", json!({"handoffId": id, "userId": DEVELOPER, "reason": "private"}))
        .await);
    assert_eq!(ending(&world.ask("handoff.offer", offer).await), (409, "offer_rejected"));
    close(&world).await;
    world.database.execute("update receipts set session_id = null, knows_session = false; update sessions set closed_at = null, closed_by = null").await;
    assert_eq!(world.count("receipts where body::text like '%private%'").await, 3);
    erase(&world).await;
    assert_eq!(world.count("receipts where body::text like '%private%'").await, 0);
}
