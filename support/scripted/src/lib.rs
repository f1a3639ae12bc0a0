//! An HTTP server on loopback that answers as it is told to, and remembers what it was asked.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{ConnectInfo, State};
use axum::{Router, http};
use serde_json::{Value, json};
use tokio::sync::oneshot;

type Script = dyn Fn(usize, &Request) -> Response + Send + Sync;

/// It stops when it is dropped.
pub struct Server {
    pub url: String,
    shared: Arc<Shared>,
    _running: oneshot::Sender<()>,
}

struct Shared {
    script: Box<Script>,
    requests: Mutex<Vec<Request>>,
    open: AtomicUsize,
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub at: Instant,
    /// The client's port, which tells its connections apart.
    pub connection: u16,
    /// How many requests were open when it came, itself included.
    pub open: usize,
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Value,
    delay: Duration,
    quorum: usize,
}

impl Server {
    /// `script` is given each request and its number, from 0.
    pub fn new(script: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Server {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(async {
            let socket = tokio::net::TcpSocket::new_v4()?;
            socket.bind(([127, 0, 0, 1], 0).into())?;
            socket.listen(4096)
        });
        let listener = listener.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared {
            script: Box::new(script),
            requests: Mutex::default(),
            open: AtomicUsize::new(0),
        });
        let routes = Router::new().fallback(respond).with_state(shared.clone());
        let (running, dropped) = oneshot::channel();
        std::thread::spawn(move || {
            let service = routes.into_make_service_with_connect_info::<SocketAddr>();
            runtime.spawn(async { axum::serve(listener, service).await });
            runtime.block_on(dropped)
        });
        Server { url, shared, _running: running }
    }

    /// Gives these in turn, and the last from then on.
    pub fn replying(responses: impl Into<Vec<Response>>) -> Server {
        let responses = responses.into();
        Server::new(move |number, _| responses[number.min(responses.len() - 1)].clone())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }
}

async fn respond(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    request: http::Request<Body>,
) -> http::Response<Body> {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let headers =
        head.headers.iter().map(|(name, it)| (name.to_string(), it.to_str().unwrap().to_owned()));
    let request = Request {
        path: head.uri.to_string(),
        headers: headers.collect(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
        at: Instant::now(),
        connection: client.port(),
        open: shared.open.fetch_add(1, Ordering::SeqCst) + 1,
    };
    let seen = || shared.requests.lock().unwrap().len();
    let Response { status, headers, body, delay, quorum } = (shared.script)(seen(), &request);
    shared.requests.lock().unwrap().push(request);
    while seen() < quorum {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    tokio::time::sleep(delay).await;
    shared.open.fetch_sub(1, Ordering::SeqCst);
    let is_typed = headers.iter().any(|(name, _)| *name == "content-type");
    let headers =
        headers.into_iter().chain((!is_typed).then(|| ("content-type", "application/json".into())));
    let head = http::Response::builder().status(status);
    let head = headers.fold(head, |head, (name, value)| head.header(name, value));
    head.body(body.as_str().map_or_else(|| body.to_string(), String::from).into()).unwrap()
}

impl Request {
    /// The text of one message in a chat completion.
    pub fn message(&self, index: usize) -> &str {
        self.body["messages"][index]["content"].as_str().unwrap_or_default()
    }
}

impl Response {
    /// A string is sent as it stands, and anything else as JSON.
    pub fn new(status: u16, body: Value) -> Response {
        Response { status, headers: Vec::new(), body, delay: Duration::ZERO, quorum: 0 }
    }

    /// A chat completion that used 100 tokens and gave 10.
    pub fn says(text: impl ToString) -> Response {
        let message = json!({ "role": "assistant", "content": text.to_string() });
        let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
        Response::new(
            200,
            json!({ "choices": [{ "message": message, "finish_reason": "stop" }], "usage": usage }),
        )
    }

    /// A chat completion that calls one tool.
    pub fn calls(tool: &str, arguments: impl ToString) -> Response {
        let function = json!({ "name": tool, "arguments": arguments.to_string() });
        Response::says("").with(|body| {
            body["choices"][0]["finish_reason"] = "tool_calls".into();
            body["choices"][0]["message"]["tool_calls"] =
                json!([{ "id": "c1", "type": "function", "function": function }]);
        })
    }

    pub fn with(mut self, change: impl FnOnce(&mut Value)) -> Response {
        change(&mut self.body);
        self
    }

    pub fn costing(self, usd: f64) -> Response {
        self.with(|body| body["usage"]["cost"] = usd.into())
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Response {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn after(self, delay: Duration) -> Response {
        Response { delay, ..self }
    }

    /// It is held back until the server has had this many requests.
    pub fn once_there_are(self, quorum: usize) -> Response {
        Response { quorum, ..self }
    }
}
