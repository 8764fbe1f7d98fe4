"""One person's week, through Telegram, the command line and the console, half of it in Chinese."""

import io
import re
from contextlib import ExitStack
from dataclasses import dataclass
from email.message import EmailMessage
from pathlib import Path

import openpyxl
import pytest
from aiohttp import web
from playwright.sync_api import Page, expect
from pptx import Presentation

from tests.clock import FakeClock
from tests.fakes.mailservers import PASSWORD, dovecot
from tests.fakes.model import ScriptedModel, call, text_of
from tests.fakes.platforms import Telegram, connect
from tests.fakes.site import Site
from tests.harness import Gateway, wait_for
from tests.importer.conftest import OpenClawFolder

DECK = "# 小龙虾市场\n2027 年 1 月\n---\n## 产量\n- 湖北 **124 万吨** [1]\n"
TOTAL = """python3 -c "
import csv, decimal
rows = list(csv.reader(open('{path}', encoding='cp1252'), delimiter=';'))[1:]
print(sum(decimal.Decimal(row[1].replace('.', '').replace(',', '.')) for row in rows if row[1]))"
"""


@dataclass
class Week:
    gateway: Gateway
    model: ScriptedModel
    telegram: Telegram
    clock: FakeClock
    site: Site
    imap: object
    page: Page | None = None

    def text(self, words, *steps, until=None, **how):
        """Write on Telegram, have the model take these steps, and return what came back, up to the last step."""
        self.model.script(*steps)
        before = len(self.telegram.sent)
        self.telegram.deliver(words, **how)
        return self.arrived(until or steps[-1], before)

    def arrived(self, words, before=0):
        wait_for(lambda: any(words in sent.text for sent in self.telegram.sent[before:]), f"for {words!r}")
        return self.telegram.sent[before:]

    def type(self, words, *steps):
        self.model.script(*steps)
        self.page.locator("form textarea").first.fill(words)
        self.page.keyboard.press("Enter")

    def visit(self, place):
        self.page.goto(f"{self.gateway.url}/#{place}")
        return self.page

    def cli(self, *arguments):
        return self.gateway.cli(*arguments).stdout

    @property
    def context(self):
        """All that the model was last sent."""
        return "\n".join(map(text_of, self.model.requests[-1]["messages"]))


def tool(name, /, **arguments):
    return call("tool_call", name=name, arguments=arguments)


@pytest.fixture
def week(fresh, model):
    with ExitStack() as stack:
        telegram, site, imap = (stack.enter_context(server) for server in (Telegram(), Site(), dovecot()))
        fresh.configure(
            timezone="Asia/Shanghai",
            heartbeat={"every": "off"},
            memory={"consolidate": False},
            sandbox={"domains": [site.host]},
            search={"provider": "searxng", "base_url": site.url},
            mail={"address": "me@home.invalid", "password": PASSWORD, "imap": f"imap://127.0.0.1:{imap.port}"},
        )
        yield Week(fresh, model, telegram, FakeClock(fresh, "2027-01-04T07:00+08:00"), site, imap)
        fresh.close()
    assert telegram.violations == []


def test_a_week(week, open_page):
    move_in_from_openclaw(week)
    connect(week.gateway, week.telegram)
    week.page = open_page(week.cli("console").split()[-1], locale="zh-CN")
    for day in (monday, tuesday, wednesday, thursday, friday, saturday, sunday):
        day(week)
        assert not week.model.steps


def move_in_from_openclaw(week):
    theirs = OpenClawFolder(week.gateway)
    theirs.write("workspace/MEMORY.md", "- The boat is called Tangerine.\r\n")
    assert "Would move" in week.cli("import", "openclaw")
    week.cli("import", "openclaw", "--yes", "--stopped")


def monday(week):
    """A fact, a daily job and a reminder."""
    week.text(
        "记一下：车停在 B2 层 47 号车位",
        call("remember", text="车停在 B2 层 47 号车位", importance="short"),
        "记好了。",
    )
    assert "Tangerine" in week.context
    assert "chat app (telegram)" in week.context
    briefing = call("cron", name="早报", message="Use the skill daily-briefing", cron="0 8 * * 2")
    week.text("每周二早上八点给我早报", briefing, "周二八点见。")
    week.text(
        "Remind me in 20 minutes to call the bank",
        call("cron", message="Call the bank", at="20m", reminder=True),
        "At 07:20.",
    )
    assert "2027-01-05T08:00" in week.cli("cron", "list")
    asked = len(week.model.requests)
    assert "早报: 周二 2027-01-05 08:00" in week.text("/jobs", until="Call the bank: ")[-1].text
    week.clock.advance(minutes=21)
    week.arrived("Call the bank")
    assert len(week.model.requests) == asked


def tuesday(week):
    """The briefing comes by itself, and the mail is sorted. With mail in the conversation, a new job needs a yes."""
    for subject in ("房租到期", "Weekly offers"):
        letter = EmailMessage()
        letter["From"], letter["Subject"] = "office@far.invalid", subject
        letter.set_content("请在周五前处理。")
        week.imap.append("INBOX", None, None, letter.as_bytes())
    week.model.script(
        tool("skill", name="daily-briefing"), tool("mail_search", unread=True), "早上好！**房租**周五到期。"
    )
    week.clock.set("2027-01-05T08:00:05+08:00").settle()
    assert week.arrived("<b>房租</b>")[-1].chat == week.telegram.owner
    assert "房租到期" in week.model.tool_results[-1]
    assert "The user writes in Chinese." in week.context
    assert "早报" in week.cli("sessions", "list")
    question = week.text("把广告邮件归档", tool("mail_sort", ids=[2], to="广告"), until="Weekly offers")[-1]
    assert "mail_sort" in text_of(week.model.requests[-1]["messages"][-1])
    week.text(question.buttons[0], "已归档到“广告”。", pressed=True)
    assert [week.imap.select(folder)[1] for folder in ("INBOX", "&Xn9USg-")] == [[b"1"], [b"1"]]
    assert "早上好" in week.context
    assert "早报" in week.cli("cron", "runs")

    rent = call("cron", message="交房租", at="2027-01-08T09:00", reminder=True)
    assert "message: 交房租\nat: 2027-01-08T09:00\n" in week.text("周五提醒我交房租", rent, until="需要批准")[-1].text
    week.text("好", "周五九点提醒你。")
    week.text("记住房租是 5200", call("remember", text="房租 5200", importance="long"), "已记下，但未核实。")
    assert "after /new" in week.model.tool_results[-1]
    week.page.clock.set_fixed_time(week.clock.now)
    expect(week.visit("/schedule").get_by_role("listitem").filter(has_text="已结束")).to_contain_text("Call the bank")
    expect(week.page.get_by_text("每周二 08:00")).to_be_visible()


def wednesday(week):
    """Research ends in a cited report and slides, which arrive as files."""
    source = f"{week.site.url}/yield"
    found = {"results": [{"title": "产量", "url": source, "content": "湖北"}]}
    week.site.pages = {"/search": lambda _: web.json_response(found), "/yield": "<p>湖北去年产小龙虾 124 万吨。</p>"}
    report = f"# 小龙虾市场\n\n湖北产 124 万吨 [1]。\n\n1. [产量]({source})\n"
    sent = week.text(
        "/deep-research 小龙虾市场，再做成幻灯片",
        call("web_search", query="小龙虾 产量"),
        call("web_fetch", url=source),
        call("write", path="output/市场 报告.md", content=report),
        call("write", path="output/市场.slides.md", content=DECK),
        tool("export_slides", path="output/市场.slides.md"),
        tool("message", files=["output/市场 报告.md", "output/市场.pptx"]),
        "报告和幻灯片已发送给你。",
    )
    cited, slides = [message.file for message in sent if message.file]
    assert cited.decode() == report
    assert [slide.shapes.title.text for slide in Presentation(io.BytesIO(slides)).slides] == ["小龙虾市场", "产量"]
    week.page.get_by_role("link", name="记一下").click()
    with week.page.expect_download() as download:
        week.page.get_by_role("link", name="📎 市场.pptx").click()
    assert Path(download.value.path()).read_bytes() == slides


def thursday(week):
    """Three spreadsheets, as Excel saves them, by three ways in."""

    def upload(request):
        return re.findall(r"uploads/\w+/[\w.]+", text_of([m for m in request["messages"] if m["role"] == "user"][-1]))[
            -1
        ]

    def read(**more):
        return lambda request: call("read", path=upload(request), **more)

    chinese = '一月报销,\r\n品名,金额\r\n虾,"1,200.50"\r\n啤酒,34\r\n'
    week.text(
        "合计多少？", read(), read(encoding="gb18030"), "合计 1,234.50 元。", file=("报销.csv", chinese.encode("gbk"))
    )
    assert "gb18030" in week.model.tool_results[-2]
    assert "啤酒,34" in week.model.tool_results[-1]

    european = week.gateway.home.parent / "Spesen.csv"
    european.write_bytes("Posten;Betrag\r\nCafé;1.200,50\r\n;\r\nBüro;34,00\r\n".encode("cp1252"))
    week.model.script(
        lambda request: call("exec", command=TOTAL.format(path=upload(request))),
        tool("message", text="Working on it"),
        lambda _: f"The total is {week.model.tool_results[0]}.",
    )
    waiting = week.gateway.cli("ask", "Total this", "--attach", str(european), ok=False)
    assert week.cli("approvals", "allow", waiting.stderr.split()[-1]) == "The total is 1234.50.\n"
    assert "A terminal shows only your reply" in week.model.tool_results[1]
    assert "import csv, decimal rows" in week.cli("logs")

    book, path = openpyxl.Workbook(), european.with_name("货款.xlsx")
    for row in [("一月货款",), (), ("单号", "金额"), ("007", 12345678.91), ("008", 0.5)]:
        book.active.append(row)
    book.save(path)
    with week.visit("/chat/sums").expect_file_chooser() as chooser:
        week.page.get_by_role("button", name="添加附件").click()
    chooser.value.set_files(path)
    expect(week.page.get_by_text("货款.xlsx")).to_be_visible()
    week.type("合计", read(), call("write", path="合计.md", content="12,345,679.41"), "合计 12,345,679.41 元。")
    expect(week.page.get_by_role("article")).to_contain_text("12,345,679.41 元")
    assert "| 007 | 12345678.91 |" in week.model.tool_results[0]


def friday(week):
    """Monday's fact comes back in the terminal, a bad edit is taken back, and a job sends a file."""
    week.clock.set("2027-01-08T18:00+08:00").settle()
    week.arrived("⏰ 交房租\n\n（延迟送达：原定 周五 2027-01-08 09:00")
    week.cli("ask", "--session", "errands", "我的车停在哪个车位？")
    assert "B2 层 47 号" in week.context
    assert "B2 层 47 号" in week.cli("memory", "search", "车位")

    week.text("Round it", call("edit", path="合计.md", old="12,345,679.41", new="12 million"), "Rounded.")
    week.text("/undo", until="合计.md")
    assert (week.gateway.workspace / "合计.md").read_text() == "12,345,679.41"
    assert "(undone)" in week.cli("memory", "log")

    week.model.script(tool("message", files=["合计.md"]), "This week's total.")
    job = week.cli("cron", "add", "--message", "Send me the total", "--cron", "0 17 * * 5").split()[0]
    before = len(week.telegram.sent)
    week.cli("cron", "run", job)
    assert week.arrived("This week", before)[0].file == b"12,345,679.41"


def saturday(week):
    """A second member pairs, and the two share a group. Neither place sees the owner's notes."""
    telegram, partner = week.telegram, week.telegram.stranger
    (pairing,) = week.text("你好", until="people add", user=partner)
    expect(week.visit("/people").get_by_text(pairing.text.split()[-1])).to_be_visible()
    admit = f"/people add {pairing.text.split()[-1]}"
    week.text(admit, until="/people", user=telegram.member)
    week.text(admit, until="/people", group=True)
    week.text("/people", until=admit)
    week.text(admit, until=f"telegram:{partner}")
    assert re.search(rf"telegram:{partner} +member", week.cli("people"))
    week.text("/jobs", until="no jobs", user=telegram.member)
    week.text("车停在哪个车位？", "我不知道。", user=partner)
    assert not re.search("B2|Tangerine", week.context)
    expect(week.page.get_by_role("listitem").filter(has_text=f"telegram:{partner}")).to_contain_text(f"User {partner}")

    telegram.deliver("Dinner at seven, and I'll bring beer", user=partner, group=True)
    sent = week.text(
        "Write down the plan, and send it here",
        call("write", path="plan.md", content="19:00, beer"),
        tool("message", files=["plan.md"]),
        "Here is the plan.",
        group=True,
        mention=telegram.me,
    )
    assert "bring beer" in week.context
    assert "Tangerine" not in week.context
    assert [(message.chat, message.file) for message in sent if message.file] == [(telegram.room, b"19:00, beer")]
    assert not (week.gateway.workspace / "plan.md").exists()


def sunday(week):
    """Two things are forgotten, one in the chat and one in the console. Then the chat is saved and deleted."""
    question = week.text("忘掉车位吧", tool("forget", text="B2 层"), until="忘掉以下内容")[-1]
    assert "47 号车位" in question.text
    week.text("好", "忘掉了。")
    week.cli("ask", "--session", "parking", "我的车停在哪个车位？")
    assert "B2" not in week.context
    assert "memory/" in week.text("/undo", until="撤销“忘掉车位吧”")[-1].text

    week.visit("/memory").get_by_role("searchbox").fill("Tangerine")
    week.page.get_by_role("button", name="忘掉“Tangerine”").click()
    expect(week.page.get_by_role("dialog")).to_contain_text("The boat is called")
    week.page.get_by_role("button", name="忘掉", exact=True).click()
    wait_for(lambda: "Tangerine" not in (week.gateway.workspace / "MEMORY.md").read_text())

    with week.visit("/chat/telegram:1001:1001").expect_download() as download:
        week.page.get_by_role("button", name="导出为 Markdown").click()
    assert "Round it" in Path(download.value.path()).read_text()
    week.page.get_by_role("button", name="移除: 记一下").click()
    week.page.get_by_role("button", name="移除", exact=True).click()
    expect(week.page.get_by_role("link", name="记一下")).to_have_count(0)
    before = len(week.telegram.sent)
    week.model.script("又是周二。")
    week.cli("cron", "run", "早报")
    week.arrived("又是周二", before)
