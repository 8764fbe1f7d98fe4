"""Which addresses may be reached, and the proxy that holds commands and the browser to that."""

import asyncio
import base64
import ipaddress
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

from yarl import URL

from mudbug import net
from mudbug.core.errors import Forbidden, MudbugError
from mudbug.net import parse_url

# Proxy programs such as Clash answer every name with an address from here, and route by the name.
FAKE_ADDRESSES = ipaddress.ip_network("198.18.0.0/15")
NAT64 = ipaddress.ip_network("64:ff9b::/96")


def domain(written: str) -> str:
    """A grant as it is kept: `host`, `host:port` or `*.host`. A URL stands for its host."""
    wildcard = "*." * written.startswith("*.")
    with suppress(MudbugError):
        url = parse_url(written if "://" in written else f"//{written.removeprefix(wildcard)}")
        if url.raw_host and "*" not in url.raw_host and url.raw_host.isprintable():
            return wildcard + str(url.host_subcomponent) + (f":{url.explicit_port}" if url.explicit_port else "")
    raise MudbugError(f"{written!r} is not a host. Write it like example.org, *.example.org or 10.0.0.5:8080.")


@dataclass(frozen=True, kw_only=True)
class Reach:
    granted: Sequence[str] = ()
    configured: Sequence[str] = ()  # names that the owner wrote down, trusted even to lead to a private address
    public: bool = False  # every public host is allowed too

    async def addresses(self, host: str, port: int) -> list[str]:
        """Connect only to these, so that the name cannot be pointed elsewhere after the check."""
        if not self.public and not _covers([*self.granted, *self.configured], host, port):
            raise Forbidden(
                f"{host} is not a granted domain. Run the command again with it in `domains`, "
                "or the owner adds it to sandbox.domains."
            )
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        for address in addresses:
            self.check(host, address, port)
        return addresses

    def check(self, host: str, address: str, port: int) -> None:
        if _is_public(address, named=host != address) or _covers(self.configured, host, port):
            return
        if not _covers(self.granted, host if host == "localhost" else address, port):
            where = URL.build(host=host if host == "localhost" else address).host_subcomponent
            raise Forbidden(
                f"{host} is a private or loopback address, which is refused unless granted. "
                f"Ask for {where}:{port} with the tool request_access, or the owner adds it to sandbox.domains."
            )


def _covers(grants: Sequence[str], host: str, port: int) -> bool:
    name = f"[{host}]" if ":" in host else host.lower().rstrip(".")
    names = [name, *(f"*{name[at:]}" for at, character in enumerate(name) if character == ".")]
    return any(form in grants for name in names for form in (name, f"{name}:{port}"))


def _is_public(written: str, named: bool) -> bool:
    address = ipaddress.ip_address(written)
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = inner or address.ipv4_mapped or address.sixtofour or address
    return (address.is_global and not address.is_multicast) or (named and address in FAKE_ADDRESSES)


@dataclass
class Proxy:
    """An HTTP proxy: `serve` is the handler of an asyncio server."""

    reach: Reach
    used: bool = False
    refusals: list[str] = field(default_factory=list)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            try:
                await self._relay(reader, writer)
            except Forbidden as error:
                self.refusals = [*dict.fromkeys([*self.refusals, str(error)])][-10:]
                writer.write(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n" + str(error).encode())

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        first, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
        method, target, version = first.split(" ")
        url = URL(f"//{target}" if method == "CONNECT" else target, encoded=True)
        far_reader, far_writer = await self._connect(url.raw_host or "", url.port or 80)
        self.used = True
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:  # one request a connection, as the next may be for another host
            kept = [line for line in headers if not line.lower().startswith(("proxy-", "connection:"))]
            head = [f"{method} {url.raw_path_qs} {version}", *kept, "Connection: close", "", ""]
            far_writer.write("\r\n".join(head).encode("latin-1"))
        await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async def _connect(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        addresses = await self.reach.addresses(host, port)
        if upstream := net.proxy_for(str(URL.build(scheme="https", host=host))):
            return await _tunnel(URL(upstream), URL.build(host=host, port=port).raw_authority)
        for address in addresses:
            with suppress(OSError):
                return await asyncio.wait_for(asyncio.open_connection(address, port), 10)
        raise ConnectionError(host)


async def _tunnel(upstream: URL, target: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Through the HTTP proxy that the gateway's own environment names."""
    reader, writer = await asyncio.wait_for(asyncio.open_connection(upstream.host, upstream.port), 10)
    login = base64.b64encode(f"{upstream.user}:{upstream.password or ''}".encode()).decode()
    authorization = f"Proxy-Authorization: Basic {login}\r\n" if upstream.user else ""
    writer.write(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n".encode())
    if b" 200" not in (await reader.readuntil(b"\r\n\r\n"))[:12]:
        writer.close()
        raise ConnectionError(target)
    return reader, writer


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while (data := await reader.read(2**16)) and not writer.is_closing():
            writer.write(data)
            await writer.drain()
