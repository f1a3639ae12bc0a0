//! The routes. None takes a path: a file reaches the page only inside the view of its step.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use aios_run::Store;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::Value;

use crate::answering::Desk;
use crate::guard::Guard;
use crate::{Project, page};

const HEADERS: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

pub struct Server {
    listener: TcpListener,
    guard: Guard,
    desk: Arc<Desk>,
}

type Shared = State<Arc<Desk>>;

impl Server {
    /// Listens on loopback. Port 0 is any free one.
    pub fn bind(port: u16, root: &std::path::Path, project: impl Project) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let guard = Guard::new(listener.local_addr()?.port())?;
        Ok(Server {
            listener,
            guard,
            desk: Arc::new(Desk::new(Store::of(root), Box::new(project))),
        })
    }

    pub fn link(&self) -> String {
        self.guard.link()
    }

    pub async fn serve(self) -> io::Result<()> {
        let routes = Router::new()
            .route(
                "/",
                get(async || {
                    page::document(None)
                        .map(Html)
                        .map_err(|it| (StatusCode::INTERNAL_SERVER_ERROR, it.to_string()))
                }),
            )
            .route("/runs", get(runs))
            .route("/runs/{run}", get(|desk, Path(run)| level(desk, run, None)))
            .route(
                "/runs/{run}/inside/{step}",
                get(|desk, Path((run, step))| level(desk, run, Some(step))),
            )
            .route("/runs/{run}/steps/{step}", get(step))
            .route("/runs/{run}/steps/{step}/answer", post(answer))
            .route("/runs/{run}/resume/{question}", post(resume))
            .layer(from_fn_with_state(Arc::new(self.guard), admit))
            .with_state(self.desk);
        axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await
    }
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    match guard.admit(request.uri(), request.headers()) {
        Ok(()) => (HEADERS, next.run(request).await).into_response(),
        Err(refusal) => (HEADERS, refusal).into_response(),
    }
}

async fn runs(State(desk): Shared) -> Response {
    respond(move || Ok(desk.shelf.overview())).await
}

async fn level(State(desk): Shared, run: String, container: Option<String>) -> Response {
    respond(move || {
        let mut level = desk.shelf.view(&run, |viewer| viewer.level(container.as_deref()))?;
        level["run"]["refusal"] = desk.refusal(&run).into();
        Ok(level)
    })
    .await
}

async fn step(State(desk): Shared, Path((run, id)): Path<(String, String)>) -> Response {
    respond(move || desk.shelf.view(&run, |viewer| viewer.step(&id, Some(&*desk.project)))).await
}

async fn answer(
    State(desk): Shared,
    Path((run, step)): Path<(String, String)>,
    body: Bytes,
) -> Response {
    respond(move || {
        let answer = serde_json::from_slice(&body).map_err(|error| error.to_string())?;
        desk.take(&run, &step, answer).map(|()| Value::Null)
    })
    .await
}

async fn resume(State(desk): Shared, Path((run, question)): Path<(String, String)>) -> Response {
    respond(move || desk.carry_on(&run, &question).map(|()| Value::Null)).await
}

async fn respond(work: impl FnOnce() -> Result<Value, String> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(|| work().map(|view| view.to_string())).await {
        Ok(Ok(json)) => ([("content-type", "application/json")], json).into_response(),
        Ok(Err(why)) => (StatusCode::UNPROCESSABLE_ENTITY, why).into_response(),
        Err(fault) => (StatusCode::INTERNAL_SERVER_ERROR, fault.to_string()).into_response(),
    }
}
