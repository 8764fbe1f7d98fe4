import json

from aiohttp import web

from tests.fakes.model import text_of
from tests.fakes.site import Site
from tests.harness import wait_for
from tests.tools.test_accounts import imap as imap

CALENDAR = """BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
UID:1
DTSTART:20240325T143000Z
DTEND:20240325T153000Z
SUMMARY:Dentist
END:VEVENT
END:VCALENDAR
"""
FORECAST = {
    "time": ["2024-03-25", "2024-03-26"],
    "weather_code": [1, 95],
    "temperature_2m_min": [9, 9],
    "temperature_2m_max": [20, 18],
}


def test_checks_take_turns_and_wake_the_model_once_for_each_new_thing(fresh, model, clock, imap):
    clock.set("2024-03-25T12:00+00:00")  # Dovecot takes no mail from the future
    for subject in ("Urgent: the boiler", "A newsletter"):
        imap.append("INBOX", None, '"25-Mar-2024 11:00:00 +0000"', f"Subject: {subject}\r\n\r\nHello".encode())
    (fresh.home / "mine.ics").write_text(CALENDAR)
    model.respond = lambda request: text_of(request["messages"][-1]).split("instructions)]\n")[1].splitlines()[0]
    with Site() as site:
        site.pages = {
            "/geo": lambda _: web.json_response({"results": [{"latitude": 1, "longitude": 1}]}),
            "/f": lambda _: web.json_response({"daily": FORECAST}),
        }
        gateway = fresh.configure(
            calendar={"ics": ["mine.ics"]},
            weather={"geocoding_url": f"{site.url}/geo", "forecast_url": f"{site.url}/f"},
            heartbeat={"weather_place": "Lisbon"},
        ).start()
        wait_for(lambda: gateway.get("/api/jobs")["heartbeat"])
        for _ in range(2):
            clock.advance(hours=1)
            wait_for(lambda: clock.runs("heartbeat")[-1]["status"] != "held")
            assert clock.runs("heartbeat")[-1]["status"] == "done"
        clock.advance(hours=1).advance(minutes=10)
        assert clock.runs("heartbeat")[-1]["status"] == "held"  # the owner is at the dentist's
        for _ in range(6):
            clock.advance(hours=1)
    mail, event, storm = gateway.replies()
    assert ("the boiler" in mail, "Dentist" in event, "2024-03-26: thunderstorm" in storm) == (True,) * 3
    assert (len(model.requests), len(site.seen)) == (3, 4)
    assert "newsletter" not in json.dumps(model.requests)
