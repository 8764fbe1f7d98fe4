"""Real PostgreSQL and Redis on loopback, and a cluster of real nodes on them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from mudbug.core.messages import new_id
from tests.harness import Gateway, need, wait_for


class Server:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """As a crash would."""
        self.process.send_signal(self.CRASH)
        self.process.wait()


class Redis(Server):
    CRASH = signal.SIGKILL

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        command = [need("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._listening)

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class PostgreSQL(Server):
    CRASH = signal.SIGQUIT

    def __enter__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        self.bin = debian[-1] if debian else Path(need("initdb")).parent
        self.folder = Path(tempfile.mkdtemp())
        self.folder.chmod(0o777)
        self.as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        initdb = [self.bin / "initdb", "-D", self.folder / "data", "-U", "mudbug", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run([*initdb, "--locale", "C"], check=True, stdout=subprocess.DEVNULL, **self.as_user)
        return super().__enter__()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        command = [self.bin / "postgres", "-D", self.folder / "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([*command, "-N", "200"], stderr=log, **self.as_user)
        wait_for(lambda: subprocess.run([self.bin / "pg_isready", "-qd", self.url("postgres")]).returncode == 0)

    def url(self, database):
        return f"postgresql://mudbug@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db{new_id()}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Cluster:
    def __init__(self, folder, model, postgres, redis, **config):
        self.folder, self.model, self.postgres, self.redis = folder, model, postgres, redis
        self.volume = folder / "volume"
        shared = {"database_url": postgres.new_database(), "redis_url": redis.url, "volume": str(self.volume)}
        self.config = {"cluster": shared, "budget": {"daily_tokens": 10**12}} | config
        self.nodes = []

    def node(self):
        """Not yet started."""
        node = Gateway(self.folder / f"node{len(self.nodes)}", self.model).with_plugins().configure(**self.config)
        node.workspace = self.volume / "workspace"
        self.nodes.append(node)
        return node

    def start(self, count):
        nodes = [self.node() for _ in range(count)]
        for node in nodes:
            node.launch("serve")
        for node in nodes:
            wait_for(lambda node=node: (node.home / "state/gateway.url").exists() or node.process.poll() is not None)
            assert node.process.poll() is None, node.log.read_text()
        return nodes

    def holder(self, has):
        """The node whose entry in the cluster's status is such, once there is one."""
        running = {node.process.pid: node for node in self.nodes if node.process.poll() is None}

        def find():
            listed = next(iter(running.values())).get("/api/status")["cluster"]["nodes"]
            return next((running.get(int(entry["id"].split("-")[-2])) for entry in listed if has(entry)), None)

        return wait_for(find)

    def close(self):
        for node in self.nodes:
            node.close()
