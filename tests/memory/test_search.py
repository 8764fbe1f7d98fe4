import json
import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from tests.fakes.server import FakeServer
from tests.harness import wait_for

NOTES = """\ufeff# Home\r
\r
## Boiler\r
Serviced by Northside Heating, who said that the pressure valve is worn and has\r
to be replaced before winter.\r
\r
| Device | Warranty |\r
|---|---|\r
| Dishwasher | 2028 |\r
\r
- Garden\r
  - prune the roses\r
<!-- hidden remark -->\r
"""


def test_short_chinese_words_are_found_in_notes_and_transcripts(gateway, write, search):
    write("memory/2026-03-06.md", "- 周五带猫去医院打疫苗\n- 周六用Python3写爬虫\n")
    gateway.ask("下周给狗洗澡")
    for query in ("猫", "疫苗", "打疫苗", "猫打疫苗了没有"):
        assert wait_for(lambda query=query: search(query))[0] == "- 周五带猫去医院打疫苗"
    assert search("python3 爬虫")[0] == "- 周六用Python3写爬虫"
    assert "下周给狗洗澡" in search("狗")
    for query in ('"猫" OR NEAR(a* -b', "猫 AND ^ : 🦞", "猫'; DROP TABLE passages", "猫\0", "猫" * 600):
        assert search(query)[0] == "- 周五带猫去医院打疫苗"
    assert search("🦞") == search("") == search("zebra") == []
    assert search("疫苗", budget=5) == ["- 周五带"]


def test_notes_as_people_write_them(write, gateway, search):
    write("memory/house/home.md", NOTES)
    write("memory/old.md", "旧笔记".encode("gbk"))
    assert "memory/old.md, line 1: this is not UTF-8" in gateway.cli("memory", "reindex").stderr
    best = json.loads(gateway.cli("memory", "search", "--json", "boiler valve replacement").stdout)[0]
    assert (best["path"], best["line"]) == ("memory/house/home.md", 4)
    assert best["text"].endswith("has\nto be replaced before winter.")
    assert search("dishwasher warranty")[0] == "| Dishwasher | 2028 |"
    assert search("garden roses")[0] == "- prune the roses"
    assert search("hidden remark") == []


def test_dates_pick_the_day(fresh, write, search):
    today = datetime.now(UTC).date()
    march = today.replace(year=today.year - (today.month <= 3), month=3, day=9)
    write(f"memory/{today - timedelta(7)}.md", "- 跑步 ran 5 km\n")
    write(f"memory/{today - timedelta(800)}.md", "- 跑步 ran 6 km\n")
    write("memory/diary.md", f"# Diary\n## {march - timedelta(500)}\n- swam 7 km\n## {march}\n- swam 8 km\n")
    fresh.start()
    assert search("上周跑步")[0] == search("what happened last week")[0] == "- 跑步 ran 5 km"
    assert search(f"run on {today - timedelta(800)}")[0] == "- 跑步 ran 6 km"
    assert search("swim last March")[0] == "- swam 8 km"


@pytest.mark.parametrize("others", [0, 80])  # many files are watched, and few are polled
def test_the_index_follows_edits_renames_and_deletions(gateway, write, others):
    def found():
        return [(hit["path"], hit["line"]) for hit in gateway.get("/api/memory/search", q="heron")["results"][:1]]

    for number in range(others):
        write(f"memory/others/{number}.md", "filler")
    lines = "".join(f"- line {number}\n" for number in range(600))
    file = write("memory/a.md", f"{lines}- a heron\n")
    wait_for(lambda: gateway.get("/api/memory/index")["passages"] > 600)  # with no search to prompt it
    assert found() == [("memory/a.md", 601)]
    write("memory/a.md", f"- first\n{lines}- a heron\n")
    wait_for(lambda: found() == [("memory/a.md", 602)])
    file = file.rename(file.with_name("b.md"))
    wait_for(lambda: found() == [("memory/b.md", 602)])
    time.sleep(1.5 if others else 0)  # either way must work, and by now it is the watcher's
    file.write_text("\n" * 29 + "- a heron")
    wait_for(lambda: found() == [("memory/b.md", 30)])
    file = write("memory/old/c.md", file.read_text())
    (gateway.workspace / "memory/b.md").unlink()
    wait_for(lambda: found() == [("memory/old/c.md", 30)])
    file.parent.rename(gateway.workspace / "output/old")
    wait_for(lambda: found() == [])


@pytest.mark.parametrize("harm", ["delete", "garble", "garble its middle"])
def test_losing_the_index_loses_nothing(gateway, write, search, harm):
    write("MEMORY.md", "- a heron\n")
    gateway.ask("an egret")
    gateway.post("/api/memory/reindex")
    file = gateway.home / "cache/memory/workspace.db"
    if harm == "delete":
        shutil.rmtree(gateway.home / "cache")
    else:
        gateway.stop()
        data = file.read_bytes()
        kept = 0 if harm == "garble" else 4096
        file.write_bytes(data[:kept] + b"x" * (len(data) - kept))
        gateway.start()
    assert {"- a heron", "an egret"} <= set(search("heron egret"))


def test_extra_folders_are_searched_and_links_are_not(fresh, tmp_path, search, write):
    (tmp_path / "vault/.trash").mkdir(parents=True)
    (tmp_path / "vault/Sourdough.md").write_text("Feed it twice a day.")
    (tmp_path / "vault/.trash/old.md").write_text("sourdough, binned")
    (tmp_path / "private.md").write_text("sourdough secret")
    write("memory/a.md", "").with_name("link.md").symlink_to(tmp_path / "private.md")
    fresh.configure(memory={"folders": [str(tmp_path / "vault")]}).start()
    assert search("sourdough") == ["Feed it twice a day."]
    assert "edit it yourself" in fresh.cli("memory", "forget", "twice a day", "--yes").stdout


def test_a_local_model_finds_by_meaning(fresh, write, search):
    write("memory/a.md", "- The vet gave our puppy its shots.\n")
    write("memory/b.md", "- The tax return is due soon.\n")
    fresh.configure(memory={"embedding_model": "auto"})
    assert "vectors" not in fresh.cli("memory", "reindex").stdout  # too few notes to be worth a model
    write("memory/c.md", "".join(f"- Invoice {number} was paid.\n" for number in range(200)))
    assert "with vectors from all-MiniLM-L6-v2" in fresh.cli("memory", "reindex").stdout
    fresh.start()
    assert search("dog vaccination")[0] == "- The vet gave our puppy its shots."
    assert search("quasar") == []
    write("memory/d.md", "- 酒店订好了\n- 买了猫粮\n")
    assert wait_for(lambda: search("猫"))[0] == "- 买了猫粮"
    assert search("🦞") == []
    (fresh.home / "cache/models/all-MiniLM-L6-v2").rename(fresh.home / "mine")
    fresh.configure(memory={"embedding_model": "./none"})
    wait_for(lambda: "must hold tokenizer.json" in str(fresh.get("/api/memory/index")["problems"]))
    fresh.configure(memory={"embedding_model": "./mine"})
    wait_for(lambda: search("dog vaccination")[:1] == ["- The vet gave our puppy its shots."])
    (fresh.home / "mine").rename(fresh.home / "cache/models/bge-small-zh-v1.5")  # a stand-in, to spare its download
    write("memory/c.md", "".join(f"- 第{number}张发票已付\n" for number in range(200)))
    fresh.configure(memory={"embedding_model": "auto"})
    wait_for(lambda: fresh.get("/api/memory/index")["embedder"] == "bge-small-zh-v1.5")
    assert "with vectors from bge-small-zh-v1.5" in fresh.cli("memory", "reindex").stdout
    assert search("第7张发票")[0] == "- 第7张发票已付"


class Embeddings(FakeServer):
    def routes(self):
        return [web.post("/v1/embeddings", self._embed)]

    async def _embed(self, request):
        body = await request.json()
        if request.headers["Authorization"] != "Bearer key-for-vectors" or body["model"] not in ("2", "3"):
            return web.Response(status=404)
        vectors = ([1, 0, 0] if "小狗" in text or "dog" in text else [0, 1, 0] for text in body["input"])
        data = [{"index": at, "embedding": vector[: int(body["model"])]} for at, vector in enumerate(vectors)]
        return web.json_response({"data": data[::-1]})


def test_a_providers_vectors_are_rebuilt_with_the_model_and_never_needed(fresh, write, search):
    write("memory/a.md", "- 小狗很乖\n")
    write("memory/b.md", "- 明天报税\n")
    with Embeddings() as server:
        fresh.configure(providers={"e": {"base_url": f"{server.url}/v1", "api_key": "key-for-vectors"}}).start()
        for name in ("e/2", "e/3"):
            fresh.configure(memory={"embedding_model": name})
            wait_for(lambda name=name: fresh.get("/api/memory/index")["embedder"] == name)
            assert wait_for(lambda: search("dog"))[0] == "- 小狗很乖"
        fresh.configure(memory={"embedding_model": "e/none"})
        assert "by words alone" in wait_for(lambda: fresh.get("/api/memory/index")["problems"])[0]
        assert search("报税")[0] == "- 明天报税"
        assert "embeddings" in fresh.cli("usage", "--by", "job").stdout
        fresh.configure(memory={"embedding_model": "e/2"}, budget={"background_share": 0})
        wait_for(lambda: "background_share" in str(fresh.get("/api/memory/index")["problems"]))
