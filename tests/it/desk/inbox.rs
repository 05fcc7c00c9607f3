//! One inbox, across a person's projects.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{DEVELOPER, OWNER, VIEWER, World, ending, id_of, ok};

async fn found(world: &World, query: &str) -> Vec<Value> {
    world.user(DEVELOPER).all(&format!("/projects/inbox?{query}")).await
}

#[tokio::test]
async fn it_has_what_waits_in_each_of_a_persons_projects_oldest_first_and_finds_it() {
    let mut world = World::new().await;
    let (software, first) = (world.project, world.offer("criativo", "po").await);
    world.project = world.add_project().await;
    world.open_desk().await;
    world.say("Refund").await;
    let approval = world.ask_refund(&world.claim().await, "100%").await["id"].take();
    world.session = world.resolve("José Silva").await;
    let last = world.offer("triage", "billing").await;
    let (desk, session) = (world.project, world.session);
    world.project = world.add_project().await;
    world.session = world.add_session().await;
    world.offer("criativo", "po").await;
    ok(world.ask("member.put", json!({"userId": DEVELOPER, "role": null})).await);

    let [first, approval, last] = [&first, &approval, &last];
    for (query, expected) in [
        ("limit=1".into(), vec![first, approval, last]),
        ("kind=handoff".into(), vec![first, last]),
        (format!("projectId={software}"), vec![first]),
        (format!("sessionId={session}"), vec![last]),
        ("agent=Triage".into(), vec![approval, last]),
        ("q=%20jose%20SILVA".into(), vec![last]),
        ("q=REFUND".into(), vec![approval]),
        ("q=%25".into(), vec![approval]),
        ("q=nothing".into(), vec![]),
    ] {
        let query: String = query;
        assert_eq!(json!(found(&world, &query).await), json!(expected), "{query}");
    }
    let page =
        ok(world.user(VIEWER).get(&format!("/projects/inbox?projectId={desk}&limit=1")).await);
    let item = &page["items"][0];
    assert_eq!(
        json!([page["total"], item["role"], item["projectName"], item["approval"]["sessionKey"]]),
        json!([2, "viewer", "Shop", "thread_1"])
    );
}

#[tokio::test]
async fn what_nobody_can_decide_leaves_it_and_a_card_is_still_found_by_its_id_with_who_settled_it()
{
    let world = World::new().await;
    let (rejected, left) =
        (world.offer("criativo", "po").await, world.offer("criativo", "qa").await);
    ok(world
        .ask("handoff.offer", json!({"fromAgent": "po", "toAgent": "staff", "expiresInSeconds": 1}))
        .await);
    ok(world
        .ask("handoff.reject", json!({"handoffId": rejected, "userId": OWNER, "reason": "No"}))
        .await);
    world.clock.advance(Duration::from_secs(1));
    assert_eq!(json!(found(&world, "").await), json!([left]));
    ok(world.user(OWNER).post("S/transition", json!({"status": "closed"})).await);
    assert!(found(&world, "").await.is_empty());

    let by_id =
        format!("/projects/inbox?ids={},{}", rejected.as_str().unwrap(), left.as_str().unwrap());
    let [rejected, left] = world.user(VIEWER).page(&by_id).await.0.try_into().unwrap();
    assert_eq!(
        (&rejected["settledBy"]["id"], &rejected["handoff"]["reason"]),
        (&json!(OWNER), &json!("No"))
    );
    assert_eq!((left.get("settledBy"), &left["handoff"]["actionable"]), (None, &json!(false)));
    assert!(world.user("stranger").page(&by_id).await.0.is_empty());
    assert_eq!(
        ending(&world.user(VIEWER).get("/projects/inbox?ids=1").await),
        (400, "invalid_request")
    );
}

#[tokio::test]
async fn large_cards_come_in_more_pages_and_none_is_lost() {
    let world = World::new().await;
    let mut offers = Vec::new();
    for n in 0..20 {
        let offer = json!({"fromAgent": "po", "toAgent": format!("a{n}"), "context": {"text": "x".repeat(250_000)}});
        offers.push(json!(id_of(&ok(world.ask("handoff.offer", offer).await))));
    }
    assert_eq!(world.user(VIEWER).page("/projects/inbox").await.0.len(), 15);
    assert_eq!(found(&world, "").await, offers);
}

#[tokio::test]
async fn it_counts_up_to_a_thousand_and_its_pages_go_on_past_that() {
    let world = World::new().await;
    let imported = format!(
        r#"insert into handoffs (id, project_id, session_id, from_agent, to_agent, status, actor)
           select gen_random_uuid(), '{}', '{}', 'po', 'a' || n, 'offered', '{{"kind":"agent","id":"po"}}'
           from generate_series(1, 1001) n"#,
        world.project, world.session
    );
    world.database.execute(&imported).await;
    let total = async |query| ok(world.user(VIEWER).get(query).await)["total"].take();
    assert_eq!(total("/projects/inbox?limit=1").await, 1000);
    assert_eq!(total("/projects/inbox?agent=a1001").await, 1);
    assert_eq!(found(&world, "limit=200").await.len(), 1001);
}
