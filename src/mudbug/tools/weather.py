"""`weather`, from Open-Meteo, which needs no key."""

from typing import Annotated, Any

import aiohttp
import msgspec
from msgspec import Meta, Struct

from mudbug.config.live import Settings
from mudbug.core.errors import NotFound
from mudbug.core.scope import language_of
from mudbug.core.tool import Output, Tool
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.tools.http import ask_service

CURRENT = ("weather_code", "temperature_2m", "apparent_temperature", "relative_humidity_2m", "wind_speed_10m")
DAILY = ("weather_code", "temperature_2m_min", "temperature_2m_max", "precipitation_probability_max")
# The first WMO code of each kind of weather.
SKIES = {
    0: "clear",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    51: "drizzle",
    56: "freezing drizzle",
    61: "light rain",
    63: "rain",
    65: "heavy rain",
    66: "freezing rain",
    71: "light snow",
    73: "snow",
    75: "heavy snow",
    77: "snow grains",
    80: "showers",
    82: "violent showers",
    85: "snow showers",
    95: "thunderstorm",
    96: "thunderstorm with hail",
}


class Forecast(Struct, forbid_unknown_fields=True):
    place: Annotated[str, Meta(min_length=1, description="a city's name alone")]
    country: Annotated[str, Meta(description="a two-letter code, where the name is not enough")] = ""
    days: Annotated[int, Meta(ge=1, le=16)] = 3


def sky_of(code: int | None) -> str:
    return "unknown" if code is None else SKIES[max(first for first in SKIES if first <= code)]


def _describe(place: dict[str, Any], forecast: dict[str, Any]) -> str:
    code, temperature, feels, humidity, wind = (forecast["current"][name] for name in CURRENT)
    days = zip(*(forecast["daily"][name] for name in ("time", *DAILY)), strict=True)
    return "\n".join(
        [
            ", ".join(place[name] for name in ("name", "admin1", "country") if name in place) + " (Open-Meteo.com)",
            f"Now: {sky_of(code)}, {temperature} °C (feels {feels}), humidity {humidity}%, wind {wind} km/h",
            *(
                f"{day}: {sky_of(sky)}, {low} to {high} °C, precipitation {chance}%"
                for day, sky, low, high, chance in days
            ),
        ]
    )


async def look_up(services: Services, arguments: Forecast) -> tuple[dict[str, Any], dict[str, Any]]:
    """The place, and its forecast."""

    async def get(url: str, **query: object) -> Any:
        given = {name: str(value) for name, value in query.items() if value != ""}
        return msgspec.json.decode(await ask_service(services[aiohttp.ClientSession], "GET", url, params=given))

    urls, name = services[Settings].config.weather, arguments.place
    found = await get(
        urls.geocoding_url, name=name, language=language_of(name) or "en", countryCode=arguments.country.upper()
    )
    if not found.get("results"):
        raise NotFound(f"No place is called {name}. Try the nearest city, or its name in Latin letters.")
    place = max(found["results"], key=lambda place: place.get("population", 0))
    where = {name: place[name] for name in ("latitude", "longitude")}
    wanted = {"current": ",".join(CURRENT), "daily": ",".join(DAILY), "forecast_days": arguments.days}
    return place, await get(urls.forecast_url, timezone="auto", **where, **wanted)


def tools(services: Services) -> list[Tool[Any]]:
    async def weather(arguments: Forecast, _: Turn) -> Output:
        return Output(_describe(*await look_up(services, arguments)))

    return [
        Tool(
            name="weather",
            description="The weather now, and the forecast.",
            keywords="rain snow umbrella temperature 天气 预报 气温 下雨 下雪 带伞",
            arguments=Forecast,
            effect="fetch",
            run=weather,
            summary=lambda arguments: arguments.place,
        ),
    ]
