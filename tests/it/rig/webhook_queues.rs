//! The two standard queues between `webhooks` and `webhook-sender`. The test takes the rounds, as Lambda would.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::{Json, Router, extract::DefaultBodyLimit, http::StatusCode, routing::post};
use serde_json::{Value, json};
use tokio::time::sleep;
use uuid::Uuid;

use super::http::Listener;

const MESSAGE_BYTES: usize = 1 << 20;
const VISIBILITY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(10);

struct Report {
    receipt: String,
    body: String,
    visible_from: Instant,
}

#[derive(Default)]
struct State {
    rounds: VecDeque<String>,
    reports: Vec<Report>,
    /// Since reports were last asked for.
    rounds_in_a_row: usize,
    most_rounds_in_a_row: usize,
}

pub struct WebhookQueues {
    state: Arc<Mutex<State>>,
    listener: Listener,
}

impl WebhookQueues {
    pub async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let call = post(async move |body: String| answer(&shared, body.parse().unwrap()).await);
        let router = Router::new().route("/", call).layer(DefaultBodyLimit::disable());
        Self { state, listener: Listener::http(router).await }
    }

    /// What either function needs to reach them.
    pub(super) fn settings(&self) -> [(String, String); 3] {
        let endpoint = format!("http://{}", self.listener.address);
        [
            ("BATON_WEBHOOK_ROUNDS".into(), format!("{endpoint}/rounds")),
            ("BATON_WEBHOOK_REPORTS".into(), format!("{endpoint}/reports")),
            ("AWS_ENDPOINT_URL".into(), endpoint),
        ]
    }

    /// Waits for a round, and gives the sender's event. It never comes again.
    pub async fn next_round(&self) -> Value {
        loop {
            if let Some(body) = self.state.lock().unwrap().rounds.pop_front() {
                return json!({"Records": [{"body": body}]});
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// As a sender would.
    pub fn report(&self, report: &Value) {
        self.state.lock().unwrap().report(report.to_string());
    }

    /// Those that no sender has taken.
    pub fn rounds(&self) -> usize {
        self.state.lock().unwrap().rounds.len()
    }

    /// That were sent since the last look for reports.
    pub fn rounds_in_a_row(&self) -> usize {
        self.state.lock().unwrap().rounds_in_a_row
    }

    pub fn most_rounds_in_a_row(&self) -> usize {
        self.state.lock().unwrap().most_rounds_in_a_row
    }

    /// Those that have not been deleted.
    pub fn reports(&self) -> usize {
        self.state.lock().unwrap().reports.len()
    }
}

/// To `SendMessage`, `DeleteMessageBatch` or `ReceiveMessage`.
async fn answer(state: &Mutex<State>, request: Value) -> (StatusCode, Json<Value>) {
    let answer = if let Some(body) = request["MessageBody"].as_str() {
        if body.len() > MESSAGE_BYTES || body.contains(['\u{fffe}', '\u{ffff}']) {
            let error = json!({"__type": "com.amazonaws.sqs#InvalidMessageContents"});
            return (StatusCode::BAD_REQUEST, Json(error));
        }
        let (mut state, body) = (state.lock().unwrap(), body.to_owned());
        if request["QueueUrl"].as_str().unwrap().ends_with("/rounds") {
            state.rounds.push_back(body);
            state.rounds_in_a_row += 1;
            state.most_rounds_in_a_row = state.most_rounds_in_a_row.max(state.rounds_in_a_row);
        } else {
            state.report(body);
        }
        json!({})
    } else if let Some(entries) = request["Entries"].as_array() {
        let is_kept = |it: &Report| entries.iter().all(|gone| gone["ReceiptHandle"] != it.receipt);
        state.lock().unwrap().reports.retain(is_kept);
        json!({"Successful": [], "Failed": []})
    } else {
        let wait = Duration::from_secs(request["WaitTimeSeconds"].as_u64().unwrap());
        let end = Instant::now() + wait;
        loop {
            let messages = state.lock().unwrap().receive();
            if !messages.is_empty() || Instant::now() > end {
                break json!({"Messages": messages});
            }
            sleep(LOOK_EVERY).await;
        }
    };
    (StatusCode::OK, Json(answer))
}

impl State {
    fn report(&mut self, body: String) {
        let receipt = Uuid::new_v4().to_string();
        self.reports.push(Report { receipt, body, visible_from: Instant::now() });
    }

    fn receive(&mut self) -> Vec<Value> {
        self.rounds_in_a_row = 0;
        let now = Instant::now();
        let hide = |report: &mut Report| {
            report.visible_from = now + VISIBILITY;
            json!({"ReceiptHandle": report.receipt, "Body": report.body})
        };
        self.reports.iter_mut().filter(|it| it.visible_from <= now).take(10).map(hide).collect()
    }
}
