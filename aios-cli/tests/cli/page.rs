//! What `aios serve` hands out, and to whom. `cargo xtask e2e` has the page in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use aios_scripted::Server;
use serde_json::{Value, json};

use crate::agente::{SCORE, score};
use crate::project::{Project, agente, humano, step, wait_until};

struct Page {
    server: Child,
    address: String,
    token: String,
}

impl Page {
    fn of(project: &Project) -> Page {
        let (mut server, mut link) = (project.start(&["serve"]), String::new());
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut link).unwrap();
        let (address, token) =
            link.trim().trim_start_matches("http://").split_once("/?token=").unwrap();
        Page { address: address.into(), token: token.into(), server }
    }

    /// Gives the status and the body.
    fn send(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let (mut stream, mut response) =
            (TcpStream::connect(&self.address).unwrap(), String::new());
        let (headers, length) = (headers.join("\r\n"), body.len());
        write!(stream, "{request} HTTP/1.0\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn ask(&self, request: &str, body: &str) -> (u16, String) {
        self.send(
            request,
            &["Host: localhost", &format!("Authorization: Bearer {}", self.token)],
            body,
        )
    }

    fn get(&self, path: &str) -> Value {
        let (_, body) = self.ask(&format!("GET {path}"), "");
        serde_json::from_str(&body).expect(&body)
    }

    fn latest(&self) -> String {
        format!("/runs/{}", self.get("/runs")["runs"][0]["run_id"].as_str().unwrap())
    }

    fn answer(&self, step: &str, texts: Value) -> (u16, String) {
        let step = format!("{}/steps/{step}", self.latest());
        let answer = json!({ "question": self.get(&step)["question"]["id"], "texts": texts });
        self.ask(&format!("POST {step}/answer"), &answer.to_string())
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

const NAME: &str = "**Saída:**\n- name: string (destino: output, persistido: true)";

#[test]
fn it_answers_only_to_the_token_on_its_own_host_and_from_its_own_origin() {
    let project = Project::empty();
    let page = Page::of(&project);
    let (host, token) =
        (format!("Host: {}", page.address), format!("Authorization: Bearer {}", page.token));
    let own = format!("Origin: http://{}", page.address);
    assert!(page.address.starts_with("127.0.0.1:"));
    for (request, headers, status) in [
        ("GET /runs", &[&*host, &token, &own][..], 200),
        (&format!("GET /?token={}", page.token), &[&host], 200),
        ("GET /", &[&host], 401),
        ("GET /runs", &[&host, "Authorization: Bearer "], 401),
        ("POST /runs/1/steps/1/answer", &[&host, &own], 401),
        ("GET /runs", &["Host: localhost.example.com", &token], 403),
        ("GET /runs", &[&host, &token, "Origin: http://127.0.0.1:1"], 403),
        ("GET /runs", &[&host, &token, "Origin: null"], 403),
        ("GET /runs/..%2F..", &[&host, &token], 422),
        ("GET /aios.toml", &[&host, &token], 404),
    ] {
        assert_eq!(page.send(request, headers, "").0, status, "{request} {headers:?}");
    }
}

#[test]
fn only_a_steps_own_files_are_shown_and_only_as_it_saw_them() {
    let values = "**Saída:**\n- own: file (persistido: true)\n- other: string (persistido: true)\n- gone: number";
    let logic = "logic: 'return {own: \"own.svg\", other: \"other.svg\", gone: 1}'";
    let project = Project::of(&[step("1", "draw", &format!("{logic}\n{values}"))])
        .with("own.svg", "<svg/>")
        .with("other.svg", "<svg/>");
    project.run(&[]).exits(0);
    let page = Page::of(&project);
    let outputs = || page.get(&format!("{}/steps/1", page.latest()))["outputs"].take();
    assert_eq!(
        outputs()[0]["previews"][0]["source"],
        "data:image/svg+xml;base64,PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciLz4="
    );
    assert_eq!(
        (&outputs()[1]["previews"], &outputs()[2]["lack"]),
        (&json!([]), &json!("not kept"))
    );
    project.write("own.svg", "<svg>other</svg>");
    assert_eq!(outputs()[0]["previews"], json!([{"kind": "changed", "path": "own.svg"}]));
}

#[test]
fn answers_that_come_together_all_carry_the_run_on() {
    let each = format!("for_each: n\n**Entrada:**\n- n: number (User Input)\n{NAME}");
    let project = Project::of(&[humano("1", "name", &each)]);
    project.run(&["-i", "n=[1,2,3]"]).exits(3);
    let page = Page::of(&project);
    assert_eq!(page.get("/runs")["waiting"], 3);
    assert_eq!(page.get(&format!("{}/steps/1%5B2%5D", page.latest()))["inputs"][0]["text"], "2");
    let stale = json!({"question": "0", "texts": [["name", "x"]]}).to_string();
    assert_eq!(page.ask(&format!("POST {}/steps/1%5B2%5D/answer", page.latest()), &stale).0, 422);
    for (item, name) in [(1, "a"), (2, "@workflow.md"), (3, "@@")] {
        assert_eq!(
            page.answer(&format!("1%5B{item}%5D"), json!([["name", name]])),
            (200, "null".into())
        );
    }
    wait_until("the end", || page.get(&page.latest())["run"]["status"] == "succeeded");
    assert_eq!(
        project.aios(&["show", "--json"]).outputs()["name"],
        json!(["a", "@workflow.md", "@@"])
    );
    assert_eq!(page.get("/runs")["waiting"], 0);
}

#[test]
fn a_run_that_cannot_go_on_says_why_and_keeps_its_answer() {
    let server = Server::replying([score(1)]);
    let rate = agente("2", "rate", &format!("**Entrada:**\n- name: string (Step 1)\n{SCORE}"));
    let project = Project::of(&[humano("1", "name", NAME), rate]);
    let page = Page::of(&project);
    let project = project.asking(&server);
    project.run(&[]).exits(3);
    page.answer("1", json!([["name", "a"]]));
    let refusal = || page.get(&page.latest())["run"]["refusal"].take();
    wait_until("a refusal", || refusal().as_str().is_some_and(|it| it.contains("AIOS_MODEL")));
    project.resume(&[]).exits(0);
    assert_eq!(refusal(), json!(null));
}

#[test]
fn a_saved_page_holds_no_secret() {
    let project =
        Project::of(&[step("1", "use", "logic: return\n**Entrada:**\n- key: string (User Input)")])
            .env("MY_API_KEY", "hunter2hunter2");
    project.run(&["-i", "key=hunter2hunter2", "--html", "run.html"]).exits(0);
    assert!(
        project.read("run.html").contains(r#""text":"***""#)
            && !project.read("run.html").contains("hunter2")
    );
}

#[test]
fn no_value_can_end_the_element_that_holds_it_in_a_saved_page() {
    let project = Project::of(&[step(
        "1",
        "name",
        &format!("logic: 'return {{name: \"</script><!--\"}}'\n{NAME}"),
    )]);
    project.run(&["--html", "report/run.html"]).exits(0);
    assert!(project.read("report/run.html").contains(r"\u003c/script>\u003c!--"));
}
