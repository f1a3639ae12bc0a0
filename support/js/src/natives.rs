//! The Rust functions that the JavaScript library is built on. None of them writes a file.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};
use std::{fs, io};

use rquickjs::{ArrayBuffer, Ctx, Exception, Function, Object, Result};
use serde_json::{Value, json};

use crate::engine::{Host, Session};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub(crate) fn install<'js>(ctx: &Ctx<'js>, session: &Rc<Session>) -> Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;

    let asking = session.clone();
    let ask = move |ctx: Ctx<'js>, question: String, subject: String, arguments: String| {
        let host = host(&ctx, &asking)?;
        let path = || host.root().join(&subject);
        let answer = match question.as_str() {
            "log" => {
                host.log(&subject);
                Ok(Value::Null)
            }
            "root" => Ok(host.root().to_string_lossy().into()),
            "stat" => Ok(stat(path()).unwrap_or(Value::Null)),
            "list" => list(path()).map_err(|error| format!("{subject}: {error}")),
            _ => call_tool(&asking, &*host, &subject, &arguments),
        };
        answer.map(|value| value.to_string()).map_err(|why| Exception::throw_message(&ctx, &why))
    };
    natives.set("ask", Function::new(ctx.clone(), ask)?)?;

    let reading = session.clone();
    let read =
        move |ctx: Ctx<'js>, path: String| match read(host(&ctx, &reading)?.root().join(&path)) {
            Ok(bytes) => ArrayBuffer::new_copy(ctx, bytes),
            Err(error) => Err(Exception::throw_message(&ctx, &format!("{path}: {error}"))),
        };
    natives.set("read", Function::new(ctx.clone(), read)?)?;

    natives.set("decode", Function::new(ctx.clone(), decode)?)?;
    Ok(natives)
}

#[allow(unsafe_code)]
fn decode(buffer: ArrayBuffer) -> String {
    // SAFETY: no JavaScript runs while the slice is alive, so nothing can resize or free it.
    String::from_utf8_lossy(unsafe { buffer.as_bytes() }.unwrap_or_default()).into_owned()
}

fn host(ctx: &Ctx, session: &Session) -> Result<Arc<dyn Host>> {
    session.host.borrow().clone().ok_or_else(|| Exception::throw_message(ctx, "no code is running"))
}

fn call_tool(
    session: &Session,
    host: &dyn Host,
    name: &str,
    arguments: &str,
) -> std::result::Result<Value, String> {
    let arguments = serde_json::from_str(arguments).map_err(|error| error.to_string())?;
    let called = Instant::now();
    let answer = host.call_tool(name, arguments);
    session.deadline.update(|deadline| deadline.map(|deadline| deadline + called.elapsed()));
    answer
}

fn read(path: PathBuf) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(&path)?;
    // Reading a pipe or a device could block where the time limit cannot reach.
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("larger than 256 MiB"));
    }
    fs::read(path)
}

fn stat(path: PathBuf) -> io::Result<Value> {
    let metadata = fs::metadata(path)?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(json!({
        "file": metadata.is_file(),
        "directory": metadata.is_dir(),
        "size": metadata.len(),
        "mtimeMs": modified.as_secs_f64() * 1000.0,
    }))
}

fn list(path: PathBuf) -> io::Result<Value> {
    let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut names = names.collect::<io::Result<Vec<String>>>()?;
    names.sort();
    Ok(names.into())
}
