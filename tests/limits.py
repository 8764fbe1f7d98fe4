"""Inputs just under each limit and far past it, for a real gateway whose memory is capped.

A case builds its input, and returns the act of sending it, which gives the answer as text.
"""

import asyncio
import gzip
import io
import json
import re
import resource
import socket
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, repeat

import aiohttp
from aiohttp import web

from tests.fakes import mailservers
from tests.fakes.model import held
from tests.fakes.site import Site
from tests.harness import MUDBUG, ROOT, TOKEN, wait_for

KB, MB = 2**10, 2**20
CAP = 512 * MB
HOOK_TOKEN = "hook-token-27c9e1"


@dataclass(frozen=True)
class Case:
    build: Callable
    under: int
    past: int
    accepted: str  # patterns that the answers match
    refused: str
    cheap: bool  # far past its limit, it is a test too

    @property
    def name(self):
        return self.build.__name__


CASES = []


def limit(under, past, accepted, refused, cheap=True):
    return lambda build: CASES.append(Case(build, under, past, accepted, refused, cheap))


def cap(pid=0):
    resource.prlimit(pid, resource.RLIMIT_DATA, (CAP, resource.RLIM_INFINITY))


class Rig(ExitStack):
    def __init__(self, gateway, model):
        super().__init__()
        self.gateway, self.model, self.folder = gateway, model, gateway.home.parent
        self._names = count()
        self.site = self.enter_context(Site())
        gateway.configure(
            hooks={"token": HOOK_TOKEN}, sandbox={"domains": [self.site.host]}, heartbeat={"every": "off"}
        )
        cap(gateway.configure(providers={"fake": {"context_window": 10**6}}).start().process.pid)

    def name(self):
        return f"n{next(self._names)}"

    def configure(self, **changes):
        response = self.gateway.request("PATCH", "/api/settings", json={"changes": changes})
        assert response.is_success, response.text

    def post(self, path, content, method="POST", **headers):
        def send():
            response = self.gateway.request(method, path, content=content, headers=headers, timeout=300)
            return f"{response.status_code} {response.text[:300]}"

        content = json.dumps(content).encode() if isinstance(content, dict) else content
        return send

    def tool(self, name, /, **arguments):
        return lambda: self.gateway.use(self.model, (name, arguments), session=self.name())[0][:300]

    def file(self, suffix, data, folder=None):
        path = (folder or self.gateway.workspace) / f"{self.name()}{suffix}"
        path.write_bytes(data)
        self.callback(path.unlink)
        return path

    def cli(self, *arguments, home=None, **options):
        def run():
            env = self.gateway.env | ({"MUDBUG_HOME": str(home)} if home else {})
            done = subprocess.run([*MUDBUG, *arguments], env=env, capture_output=True, preexec_fn=cap, **options)
            return f"exit {done.returncode} {(done.stderr + done.stdout).decode()[:2000]}"

        return run

    def home(self, **files):
        (home := self.folder / self.name()).mkdir()
        for name, text in files.items():
            (home / {"toml": "config.toml", "env": ".env"}[name]).write_text(text)
        return home


def blocks(size, unit=b"x"):
    yield from repeat(unit * (MB // len(unit)), size // MB)
    yield unit * (size % MB // len(unit))


def zipped(files):
    """Each content is bytes, or an iterator of them."""
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            with archive.open(name, "w") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
    return out.getvalue()


# Requests


@limit(25 * MB, 2000 * MB, "^201", "^413")
def upload_with_no_length(rig, size):
    async def chunks():
        for block in blocks(size):
            yield block

    async def send():  # a client that hears an early answer
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http:
            response = await http.post(f"{rig.gateway.url}/api/files?name=a.bin", data=chunks())
            return f"{response.status} {await response.text()}"

    return lambda: asyncio.run(send())


@limit(25 * MB, 1000 * MB, "^400.*compressed", "^400.*compressed")
def upload_that_unpacks(rig, size):
    body = gzip.compress(bytes(25 * MB)) * (size // (25 * MB))
    return rig.post("/api/files?name=a.bin", body, **{"Content-Encoding": "gzip"})


@limit(5 * MB - 99, 25 * MB - 99, "^413.*config.toml", "^413.*5 MB")
def json_of_empty_lists(rig, size):
    return rig.post("/api/settings", b'{"changes": {"a": [%s[]]}}' % (b"[]," * (size // 3)), "PATCH")


@limit(20, 1_000_000, "^200", "^400.*recursion")
def json_nesting(rig, depth):
    body = b'{"changes": {"providers.other.body": {"a": %s}}}' % (b"[" * depth + b"]" * depth)
    return rig.post("/api/settings", body, "PATCH")


@limit(400_000, 4_000_000, "^202", "^413")
def message(rig, size):
    return rig.post("/api/chat", {"message": "/help " + "x" * (size - 6), "session": rig.name()})


@limit(10_000, 500_000, "^200", "^400")
def openai_messages(rig, number):
    turn = [{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "Hi"}]
    return rig.post("/v1/chat/completions", {"messages": [turn[1], *turn * (number // 2 - 1)]})


@limit(25 * MB, 100 * MB, "uploaded", "1009|reset|closing")
def websocket_frame(rig, size):
    async def send():
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http:
            link = await http.ws_connect(f"{rig.gateway.url}/api/ws")
            try:
                await link.send_bytes(b'{"name": "a.bin"}\n' + bytes(size))
            except (ConnectionError, aiohttp.ClientError) as error:
                return f"reset: {error}"
            answer = await link.receive()
            return str(answer.data) if answer.type == aiohttp.WSMsgType.TEXT else f"closing: {answer.data}"

    return lambda: asyncio.run(send())


@limit(256 * KB - 99, 20 * MB, "^200", "^413")
def webhook(rig, size):
    body = iter([b'{"deliver": false, "wakeMode": "now", "message": "%s"}' % (b"x" * size)])
    send = rig.post("/hooks/agent", body, Authorization=f"Bearer {HOOK_TOKEN}")
    return lambda: (send(), wait_for(lambda: not rig.gateway.get("/api/status")["lanes"]["cron"]["unanswered"]))[0]


@limit(500, 4_000_000, "^201", "^400.*length")
def cron_expression(rig, size):
    return rig.post("/api/jobs", {"message": "Hi", "cron": "0," * (size // 2 - 5) + "0 0 1 1 *"})


@limit(100 * MB, 4000 * MB, "^200", "^413")
def download(rig, size):
    with (path := rig.file(".bin", b"")).open("wb") as file:
        file.truncate(size)
    return lambda: (f"{rig.gateway.request('GET', f'/api/files?path={path.name}').status_code}", path.write_text(""))[0]


# Settings and the command line


@limit(250 * KB, 20 * MB, "line 12192: aliases.last", "256 kB")
def config_with_a_fault_at_its_end(rig, size):
    aliases = "".join(f'a{number:05} = "fake/big"\n' for number in range(min(size, MB) // 21))
    return rig.cli("config", "check", home=rig.home(toml=f"[aliases]\n{aliases}last = 1\n".ljust(size)))


@limit(250 * KB, 100 * MB, "is fine", "256 kB", cheap=False)
def dotenv(rig, size):
    return rig.cli("config", "check", home=rig.home(env="NAME=a-value-of-some-length\n" * (size // 28)))


@limit(28, 100_000, "is fine", "32 deep")
def config_nesting(rig, depth):
    return rig.cli("config", "check", home=rig.home(toml=f"[providers.a]\nbody.a = {'[' * depth}{']' * depth}"))


@limit(28, 100_000, "is fine", "32 deep")
def config_key(rig, depth):
    return rig.cli("config", "check", home=rig.home(toml=f"[providers.a]\nbody{'.a' * depth} = 1"))


@limit(25 * MB, 4000 * MB, "^exit 0", "25 MB")
def attachment(rig, size):
    with (path := rig.file(".bin", b"", rig.folder)).open("wb") as file:
        file.truncate(size)
    return rig.cli("ask", "/whoami", "--attach", path, input=b"")


@limit(400_000 - 9, 100 * MB, "^exit 0", "2 MB", cheap=False)
def piped_input(rig, size):
    return rig.cli("ask", "/whoami", input=b"x" * size)


@limit(50 * MB, 2**50, "not a whole", "no room")
def backup_member(rig, size):
    first, member = tarfile.TarInfo("config.toml"), tarfile.TarInfo("workspace/large")
    member.size = size
    data = gzip.compress(first.tobuf() + member.tobuf() + bytes(min(size, 50 * MB)), 1)
    return rig.cli("restore", rig.file(".tar.gz", data, rig.folder), home=rig.home())


@limit(1, 600 * MB, "not a whole", "not a whole", cheap=False)
def backup_header(rig, size):
    header = tarfile.TarInfo("config.toml")
    header.type, header.size = tarfile.XHDTYPE, size
    data = gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(size), 1)
    return rig.cli("restore", rig.file(".tar.gz", data, rig.folder), home=rig.home())


@limit(1, 100, "^exit 0", "over 200 files")
def import_includes(rig, width):
    source = rig.home()
    for level in range(9):
        (source / f"{level}.json").write_text(json.dumps({"$include": [f"{level + 1}.json"] * width * (level < 8)}))
    return rig.cli("import", "openclaw", source / "0.json", home=rig.home())


@limit(99 * MB, 4000 * MB, r"conversations +1 +1 +0 +0", "100 MB", cheap=False)
def import_transcript(rig, size):
    (sessions := rig.home() / "agents/main/sessions").mkdir(parents=True)
    line = json.dumps({"type": "message", "message": {"role": "user", "content": "word " * 400}}).encode() + b"\n"
    with (sessions / "a.jsonl").open("wb") as file:
        file.writelines(blocks(min(size, 99 * MB), line))
        file.truncate(max(size, file.tell()) if size > 99 * MB else file.tell())
    return rig.cli("import", "openclaw", sessions.parents[2], home=rig.home())


# Skills


def install(rig, data):
    return rig.post("/api/skills/install", {"source": str(rig.file(".zip", data, rig.folder))})


SKILL = {"a/SKILL.md": b"---\nname: a\ndescription: Does things.\n---\nDo them."}


@limit(49, 200, "^200", "^413")
def skill_that_unpacks(rig, megabytes):
    unit = b"curl it " if megabytes < 50 else b"\0"
    return install(rig, zipped(SKILL | {f"a/{number}.txt": blocks(MB, unit) for number in range(megabytes)}))


@limit(1, 600 * MB, "^200", "^400.*cannot be read", cheap=False)
def skill_that_hides_its_size(rig, size):
    data = bytearray(zipped(SKILL | {"a/b": blocks(size, b"\0")}))
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 1)
    return install(rig, data)


@limit(4999, 900_000, "^200", "^413")
def skill_files(rig, number):
    if number < 5000:
        return install(rig, zipped(SKILL | {f"a/{n}": b"" for n in range(number)}))
    data = zipped({"a": b""})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    ending = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, (end - start) * number, start, 0)
    return install(rig, data[:start] + data[start:end] * number + ending)


@limit(30, 1500, "^200", "^413")
def skill_folders(rig, depth):
    return install(rig, zipped(SKILL | {"a/" * depth + "b": b""}))


@limit(MB - 99, 40 * MB, "^200", "1 MB")
def skill_front_matter(rig, size):
    return install(rig, zipped({"a/SKILL.md": b"---\nmetadata: " + b"[" * size + b"\n---\nDo it."}))


# What tools read


def workbook(rows):
    office = "http://schemas.openxmlformats.org"
    link = f'<Relationships xmlns="{office}/package/2006/relationships"><Relationship Id="a" Target="%s" '
    link += f'Type="{office}/officeDocument/2006/relationships/%s"/></Relationships>'
    main = f'xmlns="{office}/spreadsheetml/2006/main" xmlns:r="{office}/officeDocument/2006/relationships"'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{office}/package/2006/content-types">'
        f'<Override PartName="/xl/workbook.xml" ContentType="{kind}"/></Types>',
        "xl/workbook.xml": f'<workbook {main}><sheets><sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link % ("a.xml", "worksheet"),
    }
    sheet = [f"<worksheet {main}><sheetData>".encode(), *rows, b"</sheetData></worksheet>"]
    return zipped({name: text.encode() for name, text in parts.items()} | {"xl/a.xml": sheet})


@limit(10 * MB, 300 * MB, r"\| 7 \|", "250 MB")
def workbook_that_unpacks(rig, size):
    return rig.tool(
        "read", path=rig.file(".xlsx", workbook(blocks(size, b"<row>%s</row>" % (b"<c><v>7</v></c>" * 10)))).name
    )


@limit(100, 1_048_576, "^## A", "memory", cheap=False)
def workbook_with_a_far_cell(rig, row):
    cells = [b'<row r="1"><c r="A1"><v>7</v></c></row><row r="%d"><c r="XFD%d"><v>7</v></c></row>' % (row, row)]
    return rig.tool("read", path=rig.file(".xlsx", workbook(cells)).name)


@limit(MB, 3000 * MB, "Invoice", "memory|not a readable", cheap=False)
def pdf_that_unpacks(rig, size):
    packer = zlib.compressobj(9)
    stream = b"".join(map(packer.compress, [b"BT /F 12 Tf (Invoice) Tj ET", *blocks(size, b" ")])) + packer.flush()
    pdf = (
        b"%PDF-1.1\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
    )
    pdf += b"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
    pdf += b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n"
    pdf += b"4 0 obj <</Length %d/Filter/FlateDecode>> stream\n%s\nendstream endobj\n" % (len(stream), stream)
    return rig.tool("read", path=rig.file(".pdf", pdf + b"trailer <</Root 1 0 R>>\n").name)


@limit(24 * MB, 1000 * MB, "^words", "25 MB")
def page_that_unpacks(rig, size):
    body = gzip.compress(b"words" * (4 * MB // 5)) * (size // (4 * MB))
    rig.site.pages["/"] = lambda _: web.Response(
        body=body, content_type="text/plain", headers={"Content-Encoding": "gzip"}
    )
    return rig.tool("web_fetch", url=rig.site.url)


def agenda(rig, rules):
    events = (
        f"BEGIN:VEVENT\nUID:{n}\nSUMMARY:Tick\nDTSTART:20220101T000000Z\nDURATION:PT1S\nRRULE:{rule}\nEND:VEVENT\n"
        for n, rule in enumerate(rules)
    )
    feed = rig.file(".ics", f"BEGIN:VCALENDAR\n{''.join(events)}END:VCALENDAR\n".encode(), rig.folder)
    rig.configure(**{"calendar.ics": [str(feed)]})
    return rig.tool("calendar_list", start="2027-01-01", days=1)


@limit(24, 86_400, "00:00 . Tick", "repeats over")
def recurrence(rig, a_day):
    return agenda(rig, ["FREQ=HOURLY" if a_day == 24 else "FREQ=SECONDLY"])


@limit(1, 1000, "No events", "30 seconds", cheap=False)
def recurrences_that_never_come(rig, number):
    return agenda(rig, ["FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"] * number)


def mail(rig, data, tool="mail_read"):
    if not hasattr(rig, "imap"):
        rig.imap = rig.enter_context(mailservers.dovecot())
        account = {"address": "me@home.invalid", "password": mailservers.PASSWORD}
        rig.configure(mail=account | {"imap": f"imap://127.0.0.1:{rig.imap.port}"})
    id = re.search(rb"APPENDUID \d+ (\d+)", rig.imap.append("INBOX", None, None, data)[1][0])[1]
    return rig.tool(tool, **({"id": int(id)} if tool == "mail_read" else {}))


MIXED = b"Subject: Hi\r\nContent-Type: multipart/mixed; boundary=%d\r\n\r\n"


@limit(49 * MB, 200 * MB, "Attachment", "50 MB", cheap=False)
def mail_size(rig, size):
    part = b"--0\r\nContent-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    return mail(rig, MIXED % 0 + part + b"".join(blocks(size, b"A" * 76 + b"\r\n")) + b"--0--\r\n")


@limit(4990, 300_000, "Subject: Hi", "parts", cheap=False)
def mail_parts(rig, number):
    return mail(rig, MIXED % 0 + b"--0\r\n\r\nx\r\n" * number + b"--0--\r\n")


@limit(20, 4000, "Subject: Hi", "too deeply")
def mail_nesting(rig, depth):
    return mail(rig, b"".join(MIXED % level + b"--%d\r\n" % level for level in range(depth)) + b"\r\nx")


@limit(10, 500_000, "Odd", "Odd")
def mail_header(rig, depth):
    return mail(rig, b"Subject: Odd\r\nFrom: a@b.invalid %s\r\n\r\nx" % (b"(" * depth), "mail_search")


@limit(24 * MB, 200 * MB, "^xxx", "25 MB", cheap=False)
def mcp_result(rig, size):
    uncapped = f"ulimit -d unlimited; exec {sys.executable} {ROOT}/tests/fakes/mcp_notes.py"
    rig.configure(**{"mcp.notes": {"command": "sh", "args": ["-c", uncapped]}})
    rig.gateway.post("/api/mcp/notes/test")
    return rig.tool("notes__pad", size=size)


@limit(24 * MB, 200 * MB, "^xxx", "25 MB", cheap=False)
def mcp_result_over_http(rig, size):
    from tests.fakes import mcp_notes

    with socket.create_server(("127.0.0.1", 0)) as port:
        command = [sys.executable, mcp_notes.__file__, str(port.fileno())]
        rig.callback(
            rig.enter_context(
                subprocess.Popen(command, pass_fds=[port.fileno()], env={"JSON": ""}, stderr=subprocess.DEVNULL)
            ).kill
        )
        url = f"http://127.0.0.1:{port.getsockname()[1]}/mcp"
    rig.configure(**{"mcp.far": {"url": url, "headers": {"Authorization": f"Bearer {mcp_notes.TOKEN}"}}})
    rig.gateway.post("/api/mcp/far/test")
    return rig.tool("far__pad", size=size)


def deck(rig, text):
    return rig.post(f"/api/slides/pptx?path={rig.file('.slides.md', text.encode()).name}", None, "GET")


@limit(300, 40_000, "^200", "^413")
def slides(rig, number):
    return deck(rig, "---\n".join(["## Title\n- A point\n"] * number))


@limit(8, 160_000, "^200", "^413")
def slide_table(rig, rows):
    return deck(rig, "## Title\n|a|b|\n|-|-|\n" + "|1|2|\n" * rows)


@limit(5000, 60_000, "^200", "^400.*pixels")
def slide_picture(rig, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">2I5B", side, side, 1, 0, 0, 0, 0)) + chunk(b"IDAT")
    return deck(rig, f"## Title\n![]({rig.file('.png', png).name})")


# The arena, which is a process of its own


def arena(rig, frames):
    if not hasattr(rig, "arena"):
        command = [*MUDBUG, "arena", "serve", "--port", "0"]
        process = rig.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=cap))
        rig.callback(process.terminate)
        rig.arena = process.stdout.readline().split()[-1].rstrip("/")

    async def send():
        async with aiohttp.ClientSession() as http, http.ws_connect(f"{rig.arena}/ws/") as link:
            await link.send_json({"type": "JOIN_SESSION", "sessionId": rig.name()})
            await link.receive()
            try:
                for frame in frames:
                    await link.send_json(frame)
                    if "ERROR" in (answer := str((await link.receive()).data)):
                        break
            except ConnectionError as error:
                return f"reset: {error}"
            return answer

    return lambda: asyncio.run(send())


@limit(500, 1_000_000, "MESSAGE_ACK", "ERROR")
def arena_text(rig, size):
    return arena(rig, [{"type": "CHAT_MESSAGE", "text": ("I knew you'd guess " * size)[:size]}])


@limit(MB - 99, 50 * MB, "PONG|ERROR", "1009|reset|None", cheap=False)
def arena_frame(rig, size):
    return arena(rig, [{"type": "PING", "padding": "x" * size}])


@limit(18, 10_000, "PONG", "(?i)rate")
def arena_rate(rig, number):
    return arena(rig, repeat({"type": "PING"}, number))


# Counts. What is sent under the limit stays, so one more is past it.


def after(others, send):
    for _ in range(others):
        send()
    return send


@limit(500, 1, "^201", "^400.*500 jobs", cheap=False)
def jobs(rig, number):
    return after(number - 1, rig.post("/api/jobs", {"message": "x", "every": "1d"}))


@limit(500, 1, "^202", "^429.*500 in a session", cheap=False)
def unanswered_messages(rig, number):
    rig.model.respond = lambda _: held()
    return after(number - 1, rig.post("/api/chat", {"message": "x"}))


@limit(200, 1, "^20", "^429.*200 runs", cheap=False)
def waiting_webhooks(rig, number):
    rig.model.respond = lambda _: held()
    return after(number - 1, rig.post("/hooks/agent", {"message": "x"}, Authorization=f"Bearer {HOOK_TOKEN}"))


@limit(8, 1, "^Started", "^8 commands are running", cheap=False)
def background_commands(rig, number):
    rig.configure(**{"approvals.exec": "sandboxed"})
    call = "exec", {"command": "sleep 60", "background": True}
    return after(number - 1, lambda: rig.gateway.use(rig.model, call, session="busy")[0])


@limit(4000, 400_000 - 5, "^Pinned", "4,000 characters")
def pinned_rules(rig, size):
    return lambda: rig.gateway.ask(f"/pin {'x' * size}", rig.name())


@limit(1000, 1001, "pong", "up to 1000 sessions", cheap=False)
def subscriptions(rig, number):
    async def send():
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
            http.ws_connect(f"{rig.gateway.url}/api/ws") as socket,
        ):
            for frame in [*({"type": "subscribe", "session": rig.name()} for _ in range(number)), {"type": "ping"}]:
                await socket.send_json(frame)
            return await socket.receive_str()

    return lambda: asyncio.run(send())
