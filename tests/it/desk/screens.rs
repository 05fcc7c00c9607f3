//! Runs by agent, people's names, who closed a session, and word of changes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{OWNER, VIEWER, World, ok};

#[tokio::test]
async fn runs_are_counted_by_agent_with_when_a_worker_last_asked() {
    let mut world = World::desk().await;
    let began = world.clock.now();
    for key in ["a", "b", "c"] {
        world.session = world.resolve(key).await;
        world.say("Hello").await;
        world.clock.advance(Duration::from_secs(20));
    }
    let counted = async || ok(world.user(VIEWER).get("P/runs/by-agent").await);
    let none = json!({"count": 0, "since": null});
    let waiting = json!({"agent": "triage", "ready": {"count": 3, "since": began}, "leased": none, "waiting": none, "failed": none, "askedAt": null});
    assert_eq!(counted().await, json!([waiting]));

    let run = world.claims(json!({"agents": ["triage", "refunds"]})).await.remove(0);
    ok(world.on_run(&run, "fail", json!({"error": "No", "retry": false})).await);
    world.clock.advance(Duration::from_secs(15));
    world.claims(json!({"agents": ["triage"]})).await;
    let [refunds, triage] = counted().await.as_array().unwrap().clone().try_into().unwrap();
    assert_eq!(["ready", "leased", "failed"].map(|it| triage[it]["count"].as_u64()), [Some(1); 3]);
    assert_eq!(
        json!([refunds["askedAt"], triage["askedAt"]]),
        json!([began + Duration::from_secs(60), world.clock.now()])
    );
}

#[tokio::test]
async fn runs_are_counted_up_to_a_thousand() {
    let world = World::desk().await;
    world.say("Hello").await;
    let copies = "
        insert into runs (id, project_id, session_id, agent, cause, status, ready_at, attempt, continues, has_news, members,
                          journal_bytes, created_at, updated_at)
        select gen_random_uuid(), project_id, session_id, 'billing', 'start', status, ready_at, 0, false, false, 0, 0, now(), now()
        from runs, generate_series(1, 1001)";
    world.database.execute(copies).await;
    let counted = ok(world.user(VIEWER).get("P/runs/by-agent").await);
    assert_eq!(
        json!([counted[0]["ready"]["count"], counted[1]["ready"]["count"]]),
        json!([1000, 1])
    );
    world.database.execute("delete from runs where agent = 'billing'").await;
}

#[tokio::test]
async fn a_person_is_found_and_shown_by_the_name_that_they_signed_in_with() {
    let world = World::new().await;
    for (id, claim, name) in [
        ("a8417a", "username", "old"),
        ("a8417a", "username", "Ana_B"),
        ("b1", "email", "anab@example.com"),
    ] {
        ok(world
            .nobody()
            .claims(json!({"sub": id, "token_use": "access", claim: name}))
            .get("/projects")
            .await);
    }
    let (owner, ana) = (world.user(OWNER), json!([{"userId": "a8417a", "name": "Ana_B"}]));
    assert_eq!(ok(owner.get("P/people/search?q=%20ana_").await), ana);
    assert_eq!(ok(owner.get("P/people/search?q=ANA").await).as_array().unwrap().len(), 2);
    for role in [json!("viewer"), Value::Null] {
        ok(owner.put("P/members/a8417a", json!({"role": role})).await);
        assert_eq!(json!(world.user(VIEWER).page("P/people").await.0), ana);
    }
    assert_eq!(world.user_in("op", &["operator"]).page("/ops/people").await.0.len(), 2);
}

#[tokio::test]
async fn a_session_says_who_closed_it_and_when_and_its_messages_come_newest_first() {
    let world = World::desk().await;
    let (first, last) = (world.say("a").await, world.say("b").await);
    let viewer = world.user(VIEWER);
    assert_eq!(
        json!(viewer.all("S/messages?newestFirst=true&limit=1").await),
        json!([last["id"], first["id"]])
    );
    assert_eq!(ok(viewer.get("S").await).get("closedAt"), None);
    let closed_at = world.clock.now();
    for closer in [OWNER, "developer"] {
        ok(world.user(closer).post("S/transition", json!({"status": "closed"})).await);
        world.clock.advance(Duration::from_secs(1));
    }
    let session = ok(viewer.get("S").await);
    assert_eq!(json!([session["closedAt"], session["closedBy"]["id"]]), json!([closed_at, OWNER]));
}

#[tokio::test]
async fn the_roster_counts_pending_delegations_only_when_asked() {
    let world = World::new().await;
    let handoff = world.offer("po", "dev-lead").await;
    ok(world.accept(&handoff).await);
    ok(world.ask("delegation.open", json!({"handoffId": handoff, "leadAgent": "dev-lead", "subagent": "dev-api", "task": "Build"})).await);
    let member = async |query| {
        let roster = ok(world.user(VIEWER).get(&format!("P/agents{query}")).await);
        roster["agents"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["agent"] == "dev-api")
            .map(|it| json!([it["area"], it["pendingDelegations"]]))
    };
    assert_eq!(
        (member("").await, member("?withDelegations=true").await),
        (None, Some(json!(["dev", 1])))
    );
}

#[tokio::test]
async fn a_projects_mark_changes_with_all_that_its_screens_show_and_with_nothing_else() {
    let world = World::new().await;
    let (owner, other) = (world.user(OWNER), world.add_project().await.to_string());
    let mut seen = ok(world.user(VIEWER).get("/projects/changes").await);
    for (route, body) in [
        ("POST S/handoffs", json!({"toAgent": "po"})),
        ("PUT P/settings", json!({"strictTargets": true})),
        ("PUT P/policy", json!({})),
        ("PUT P/members/ana", json!({"role": "viewer"})),
        ("POST P/sessions", json!({})),
        ("POST S/transition", json!({"status": "closed"})),
        ("POST S/erase", json!({})),
    ] {
        let (method, path) = route.split_once(' ').unwrap();
        let (viewer, wait) = (
            world.user(VIEWER),
            format!("/projects/changes?after={}", seen["cursor"].as_str().unwrap()),
        );
        assert_eq!(ok(viewer.get(&wait).await), seen);
        world.clock.advance(Duration::from_secs(1));
        let wait = format!("{wait}&waitSeconds=20");
        let (changed, answer) = futures::join!(viewer.get(&wait), owner.call(method, path, body));
        let (changed, _) = (ok(changed), ok(answer));
        assert_ne!(changed["cursor"], seen["cursor"], "{route}");
        assert_eq!(changed["projects"][&other], seen["projects"][&other]);
        seen = changed;
    }
}
