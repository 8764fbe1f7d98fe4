"""What goes wrong most often is said in Chinese: in a chat, in the console and in a terminal."""

import json
import subprocess

import pexpect

from tests.fakes.model import call
from tests.harness import MUDBUG, PATIENCE, free_port, wait_for

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9"}


def test_a_chat_is_told_in_its_own_language(fresh, model):
    down = {"base_url": f"http://127.0.0.1:{free_port()}/v1"}
    wrong = {"base_url": f"{model.url}/v1", "api_key": "not-the-right-key"}
    gateway = fresh.configure(providers={"down": down, "wrong": wrong}).start()
    gateway.ask("你好")
    assert "还没有 deepseek 的密钥" in gateway.ask("/model deepseek")
    assert "是不是 deepseek？" in gateway.ask("/model deepsek")
    assert "没有等待中的审批" in gateway.ask("/approve 1234")
    assert "没有这个设置项" in gateway.ask("/config set lanes.mian 2")
    for name, words in [("wrong/big", "拒绝了这个 API 密钥"), ("down/big", "暂时没有响应（无法连接")]:
        gateway.ask(f"/model {name}")
        assert words in gateway.ask("在吗")
    gateway.ask("How are you?", "other")
    assert "There is no key" in gateway.ask("/model deepseek", "other")


def test_a_refusal_and_a_bad_edit_of_the_config(fresh, model):
    gateway = fresh.configure(approvals={"exec": "deny"}).start()
    model.script(call("exec", command="true"), "好的")
    gateway.ask("运行一下")
    assert "运行命令已被关闭" in model.tool_results[-1]
    gateway.configure(timezone="Asia/Shanghi")
    assert "行：timezone: 'Asia/Shanghi' 不是时区" in wait_for(lambda: gateway.replies()[1:])[0]
    assert "不是时区" in gateway.request("GET", "/api/status", headers=CHINESE).json()["config_error"]
    assert "not a time zone" in gateway.get("/api/status")["config_error"]


def test_a_request_is_answered_in_the_language_that_it_asks_for(gateway):
    def post(path, **body):
        return gateway.request("POST", path, json=body, headers=CHINESE).json()

    assert "消息是空的" in post("/api/chat", message=" ")["error"]["message"]
    assert "拒绝了这个 API 密钥" in post("/api/setup", provider="fake", model="big", api_key="wrong-key")["message"]
    assert gateway.ended(post("/api/chat", message="/new")["turn"])["reply"] == "已开始新的对话。"


def test_a_terminal_follows_the_locale(fresh):
    fresh.env["LANGUAGE"] = "zh_CN"
    assert fresh.cli("status", ok=False).stderr.startswith("错误：网关没有在运行")
    assert "不是时长" in fresh.cli("cron", "add", "-m", "喝水", "--every", "常常", ok=False).stderr
    assert "能正常回答" in fresh.cli("doctor").stdout
    assert "feishu" in fresh.cli("channels", "add", "飞书", ok=False).stderr


def test_a_terminal_that_is_not_utf8(gateway):
    def printed(*arguments):
        env = gateway.env | {"PYTHONIOENCODING": "gbk"}
        return subprocess.run([*MUDBUG, *arguments], env=env, input=b"", capture_output=True, check=True).stdout

    assert printed("ask", "你好🦞").decode("gbk") == "Echo: 你好?\n"
    assert json.loads(printed("sessions", "show", "--json"))[0]["text"] == "你好🦞"


def test_a_terminal_takes_any_yes_that_a_chat_does(gateway, model):
    model.script(call("exec", command="touch done"), "完成")
    with pexpect.spawn(
        MUDBUG[0], [*MUDBUG[1:], "ask", "运行"], env=gateway.env, encoding="utf-8", timeout=PATIENCE
    ) as ask:
        ask.expect("拒绝")
        ask.send("好的\r")
        ask.expect("完成")
    assert (gateway.workspace / "done").exists()
