"""Real Dovecot and aiosmtpd, on loopback."""

import getpass
import grp
import imaplib
import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.harness import free_port, need, wait_for

PASSWORD = "app-password-61b2"
DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl = no
auth_failure_delay = 0
login_trusted_networks = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{folder}/mail
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
}}
"""


@contextmanager
def serving(command, port):
    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_for(listening)
            yield
        finally:
            process.terminate()


@contextmanager
def dovecot():
    """A client that is logged in."""
    user, port = "nobody" if os.geteuid() == 0 else getpass.getuser(), free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # one that Dovecot's user can enter
        Path(folder).chmod(0o777)
        group, config = grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name, Path(folder, "conf")
        config.write_text(DOVECOT.format(folder=folder, user=user, group=group, port=port, password=PASSWORD))
        with serving([need("dovecot"), "-F", "-c", config], port), imaplib.IMAP4("127.0.0.1", port) as imap:
            imap.login("me@home.invalid", PASSWORD)
            imap.maildir = Path(folder, "mail")
            yield imap


@contextmanager
def smtp_server(handler):
    """Its URL."""

    def check(*arguments):
        return AuthResult(success=arguments[-1].password == PASSWORD.encode(), handled=False)

    server = Controller(
        handler, "127.0.0.1", free_port(), authenticator=check, auth_require_tls=False, server_hostname="localhost"
    )
    server.start()
    try:
        yield f"smtp://127.0.0.1:{server.port}"
    finally:
        server.stop()
