"""An SMTP server that wants STARTTLS and a password, and saves each message. Usage: mail.py PORT"""

import email
import email.policy
import signal
import ssl
import sys
from pathlib import Path

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult


class Saver:
    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        lines = [*envelope.rcpt_tos, message["subject"], *message.get_content().splitlines()]
        Path("mail.txt").write_text("\n".join(lines), encoding="utf-8")
        return "250 OK"


def authenticate(server, session, envelope, mechanism, data):
    return AuthResult(
        success=(data.login, data.password) == (b"aios", b"right-password"), handled=False
    )


authority = trustme.CA()
authority.cert_pem.write_to_path("authority.pem")
context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
authority.issue_cert("127.0.0.1").configure_cert(context)
Controller(
    Saver(),
    hostname="127.0.0.1",
    port=int(sys.argv[1]),
    tls_context=context,
    require_starttls=True,
    auth_required=True,
    authenticator=authenticate,
).start()
signal.pause()
