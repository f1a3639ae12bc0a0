//! Runs compiled code in QuickJS. Each thread keeps one engine, as a new one costs fifty calls.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rquickjs::function::Rest;
use rquickjs::{Context, Ctx, Function, Object, Persistent, Promise, Runtime};
use serde_json::Value;

use crate::binding::Binding;
use crate::syntax::is_identifier;
use crate::{natives, plain};

const CORE: &str = concat!(include_str!("../library/words.js"), include_str!("../library/core.js"));

/// `expect`, `describe` and `test` for another engine, as members of the global `__aios`.
pub const TEST_LIBRARY: &str = concat!(
    "globalThis.__aios = {};\n",
    include_str!("../library/words.js"),
    include_str!("../library/expect.js"),
    include_str!("../library/suite.js")
);

pub(crate) const MOST_RESULT_BYTES: usize = 256 << 20;

/// Compiling takes longer than most code runs, and a loop or a list of items repeats the same code.
const MOST_FUNCTIONS_KEPT: usize = 128;
const LONGEST_KEPT: usize = 4096;

const EXPECT: &str = include_str!("../library/expect.js");

/// Compiled only when code mentions one of the words beside it.
const LIBRARIES: [(&str, &[&str]); 3] = [
    (EXPECT, &["expect"]),
    (include_str!("../library/modules.js"), &["require"]),
    (
        include_str!("../library/suite.js"),
        &["describe", "it", "test", "beforeAll", "beforeEach", "afterAll", "afterEach"],
    ),
];

/// What running code can reach outside the engine.
pub trait Host: Send + Sync {
    /// The folder that relative paths start from.
    fn root(&self) -> &Path;
    fn log(&self, line: &str);
    /// Polled while code runs; `true` ends it.
    fn is_stopped(&self) -> bool;
    /// Blocks until the tool answers. Its time does not count against the code's limit.
    fn call_tool(&self, name: &str, _arguments: Vec<Value>) -> Result<Value, String> {
        Err(format!("the tool `{name}` cannot be called here"))
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Option<Duration>,
    pub memory: usize,
}

impl Limits {
    pub const OF_A_CHECK: Limits = Limits { time: Some(Duration::from_secs(5)), memory: 256 << 20 };
}

pub struct Job {
    pub body: String,
    pub scope: Vec<(String, Binding)>,
    pub limits: Limits,
    pub host: Arc<dyn Host>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Threw(String),
    #[error("it ran for more than {} s", .0.as_secs_f32())]
    TimedOut(Duration),
    #[error("it needs more than {} MiB of memory", .0 >> 20)]
    OutOfMemory(usize),
    #[error("its output is over 256 MiB; write the data to a file and return the path")]
    TooLarge,
    #[error("it was stopped")]
    Stopped,
    #[error("it waits for a promise that never settles")]
    Stalled,
}

/// Runs the job on this thread and gives what it returned; `undefined` comes back as null.
pub fn evaluate(job: Job) -> Result<Value, Error> {
    thread_local!(static IDLE: RefCell<Option<Engine>> = const { RefCell::new(None) });

    let engine = match IDLE.take() {
        Some(engine) => engine,
        None => Engine::start().map_err(|error| Error::Threw(error.to_string()))?,
    };
    // Globals are frozen, but prototypes cannot be without breaking ordinary assignments.
    let may_leave_traces = ["rototype", "__proto__"].iter().any(|word| job.body.contains(word));
    let result = engine.run(job);
    if result.is_ok() && !may_leave_traces {
        IDLE.set(Some(engine));
    }
    result
}

/// The state of the job in hand, shared with the engine's callbacks.
#[derive(Default)]
pub(crate) struct Session {
    pub host: RefCell<Option<Arc<dyn Host>>>,
    pub deadline: Cell<Option<Instant>>,
    unhandled_rejections: RefCell<Vec<String>>,
}

impl Session {
    fn is_stopped(&self) -> bool {
        self.host.borrow().as_ref().is_some_and(|host| host.is_stopped())
    }

    fn is_late(&self) -> bool {
        self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline)
    }
}

struct Engine {
    /// By their source. First, as they must not outlive the context.
    functions: RefCell<HashMap<String, Persistent<Function<'static>>>>,
    context: Context,
    session: Rc<Session>,
    loaded: Cell<[bool; LIBRARIES.len()]>,
}

impl Engine {
    fn start() -> rquickjs::Result<Engine> {
        let runtime = Runtime::new()?;
        let session = Rc::<Session>::default();
        let watched = session.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            watched.is_late() || watched.is_stopped()
        })));
        // Without this, a failed `expect` in an async callback would go unseen.
        let tracked = session.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, _, why, handled| {
            let message = explain(&ctx, why);
            let mut unhandled = tracked.unhandled_rejections.borrow_mut();
            match unhandled.iter().position(|known| *known == message) {
                Some(position) if handled => drop(unhandled.remove(position)),
                _ if handled => {}
                _ => unhandled.push(message),
            }
        })));
        let context = Context::full(&runtime)?;
        context.with(|ctx| {
            ctx.globals().set("__aios", natives::install(&ctx, &session)?)?;
            ctx.eval::<(), _>(CORE)
        })?;
        Ok(Engine { functions: RefCell::default(), context, session, loaded: Cell::default() })
    }

    fn run(&self, job: Job) -> Result<Value, Error> {
        let Job { body, scope, limits, host } = job;
        let session = &self.session;
        self.context.runtime().set_memory_limit(limits.memory);
        session.host.replace(Some(host));
        session.deadline.set(limits.time.map(|time| Instant::now() + time));

        let result = self.context.with(|ctx| {
            self.call(&ctx, &body, scope, limits.memory).map_err(|error| match error {
                _ if session.is_stopped() => Error::Stopped,
                _ if session.is_late() => Error::TimedOut(limits.time.unwrap_or_default()),
                rquickjs::Error::WouldBlock => Error::Stalled,
                rquickjs::Error::Exception => match explain(&ctx, ctx.catch()) {
                    // With no memory left to build an error from, the engine throws a bare null.
                    message if message == "null" || message.ends_with("out of memory") => {
                        Error::OutOfMemory(limits.memory)
                    }
                    message => Error::Threw(message),
                },
                other => Error::Threw(other.to_string()),
            })
        });
        session.host.take();
        let unhandled = session.unhandled_rejections.take().into_iter().next();
        let value = result?;
        unhandled.map_or(value, |message| Err(Error::Threw(message)))
    }

    fn call<'js>(
        &self,
        ctx: &Ctx<'js>,
        body: &str,
        mut scope: Vec<(String, Binding)>,
        memory: usize,
    ) -> rquickjs::Result<Result<Value, Error>> {
        let helpers: Object = ctx.globals().get("__aios")?;
        let library = self.load_libraries(ctx, body)?.join(", ");
        scope.retain(|(name, _)| is_identifier(name));
        let names = scope.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        // Nested scopes let a value be called `test`, and let the code redeclare either.
        let source = format!(
            "{{ const {{ {library} }} = __aios; (async ({names}) => {{ {{ {body}\n}} }}) }}"
        );
        let function = self.function(ctx, source)?;
        let arguments = scope.iter().map(|(name, binding)| binding.copy(ctx, name));
        let arguments = arguments.collect::<rquickjs::Result<Vec<_>>>()?;
        let value: rquickjs::Value = function.call::<_, Promise>((Rest(arguments),))?.finish()?;
        if let Some(run_tests) = helpers.get::<_, Option<Function>>("runTests")? {
            run_tests.call::<_, Promise>(())?.finish::<()>()?;
        }
        ctx.drain_jobs().map_err(|_| rquickjs::Error::Exception)?;
        if let Some(plain) = plain::Reader::read(ctx, &value, memory.min(MOST_RESULT_BYTES)) {
            return Ok(plain);
        }
        let json: rquickjs::CString = helpers.get::<_, Function>("toJson")?.call((value,))?;
        Ok(match json.len() > MOST_RESULT_BYTES {
            true => Err(Error::TooLarge),
            false => serde_json::from_slice(json.as_bytes())
                .map_err(|error| Error::Threw(format!("its result is not JSON: {error}"))),
        })
    }

    fn function<'js>(&self, ctx: &Ctx<'js>, source: String) -> rquickjs::Result<Function<'js>> {
        let mut kept = self.functions.borrow_mut();
        if let Some(function) = kept.get(&source) {
            return function.clone().restore(ctx);
        }
        let function: Function = ctx.eval(source.as_str())?;
        if kept.len() == MOST_FUNCTIONS_KEPT {
            kept.clear();
        }
        if source.len() <= LONGEST_KEPT {
            kept.insert(source, Persistent::save(ctx, function.clone()));
        }
        Ok(function)
    }

    /// Loads what `body` may need, and gives the library names that it mentions.
    fn load_libraries(&self, ctx: &Ctx, body: &str) -> rquickjs::Result<Vec<&'static str>> {
        let mut loaded = self.loaded.get();
        let mut mentioned = Vec::new();
        for ((source, names), loaded) in LIBRARIES.iter().zip(&mut loaded) {
            let before = mentioned.len();
            mentioned.extend(names.iter().filter(|name| mentions(body, name)));
            if mentioned.len() > before && !std::mem::replace(loaded, true) {
                ctx.eval::<(), _>(*source)?;
            }
        }
        self.loaded.set(loaded);
        Ok(mentioned)
    }
}

/// Whether `name` stands in `code` as a word of its own, and not as a property.
pub(crate) fn mentions(code: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (&code[..at], &code[at + name.len()..]);
        let is_property = before.ends_with('.') && !before.ends_with("...");
        !is_property && !before.ends_with(in_word) && !after.starts_with(in_word)
    })
}

/// The library is the one list of matchers, so it is asked by its text.
pub(crate) fn has_matcher(name: &str) -> bool {
    [": ", "(", " = "].iter().any(|after| {
        [' ', '.'].iter().any(|before| EXPECT.contains(&format!("{before}{name}{after}")))
    })
}

fn explain<'js>(ctx: &Ctx<'js>, thrown: rquickjs::Value<'js>) -> String {
    let worded = || -> rquickjs::Result<String> {
        ctx.globals().get::<_, Object>("__aios")?.get::<_, Function>("explain")?.call((thrown,))
    };
    worded().unwrap_or_else(|_| "null".into())
}
