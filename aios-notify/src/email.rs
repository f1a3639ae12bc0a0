//! A notice as an email, over SMTP.

use std::time::Duration;

use aios_run::Notice;
use aios_spec::config::{Email, Security};
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};

const TIMEOUT: Duration = Duration::from_secs(20);

type Smtp = AsyncSmtpTransport<Tokio1Executor>;

pub async fn send(settings: &Email, notice: &Notice) -> Result<(), String> {
    let (message, transport) = (message(settings, notice)?, transport(settings)?);
    match tokio::time::timeout(TIMEOUT, transport.send(message)).await {
        Ok(sent) => sent.map(drop).map_err(|error| format!("{}: {error}", settings.host)),
        Err(_) => Err(format!("{} did not answer within {TIMEOUT:?}", settings.host)),
    }
}

fn message(
    Email { from, to, .. }: &Email,
    Notice { title, detail, command, .. }: &Notice,
) -> Result<Message, String> {
    let mailbox = |text: &String| {
        text.parse::<Mailbox>().map_err(|_| format!("`{text}` is no email address"))
    };
    let mut builder = Message::builder().from(mailbox(from)?).subject(title).message_id(None);
    for recipient in &to.0 {
        builder = builder.to(mailbox(recipient)?);
    }
    let parts = [title, detail, command].into_iter().filter(|part| !part.is_empty());
    let body = parts.map(|part| format!("{part}\n")).collect::<Vec<_>>().join("\n");
    builder.header(ContentType::TEXT_PLAIN).body(body).map_err(|error| error.to_string())
}

fn transport(
    Email { host, port, security, username, password_env, .. }: &Email,
) -> Result<Smtp, String> {
    let builder = match security {
        Security::StartTls => Smtp::starttls_relay(host),
        Security::Tls => Smtp::relay(host),
        Security::None => Ok(Smtp::builder_dangerous(host)),
    };
    let mut builder = builder.map_err(|error| error.to_string())?;
    if let Some(port) = port {
        builder = builder.port(*port);
    }
    if let Some(username) = username {
        let password = std::env::var(password_env)
            .map_err(|_| format!("set {password_env} to the password of {username}"))?;
        builder = builder.credentials(Credentials::new(username.clone(), password));
    }
    Ok(builder.build())
}
