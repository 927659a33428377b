"""The JSON API, through a real daemon on a free port."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from gate.http.guard import Credentials, split_address
from gate.service.operations import ROUTES, TOOLS
from gate.workspace import Workspace
from tests.support.held import Held
from tests.support.processes import is_alive
from tests.support.repos import Repo
from tests.support.servers import code, daemon, data, whole_lifecycle


def outcome(response):
    return response.status_code, response.json().get("error", {}).get("code")


def fuzz(api, folder):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--phases=fuzzing", "--max-examples=2", "--seed=1", "--no-shrink", f"--checks={checks}"]
    command = ["schemathesis", "run", f"{api.url}/openapi.json", "-H", f"Authorization: Bearer {api.token}"]
    done = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(ROUTES) + 2}" in done.stdout


def test_the_whole_lifecycle_runs_reads_as_on_the_command_line_and_survives_schemathesis(main, tmp_path):
    with daemon(main.root) as api:
        assert whole_lifecycle(api, main) == {each.name for each in TOOLS}
        [conflict] = data(api("list_conflicts"))
        intent, changeset = conflict["source_intent_id"], data(api("list_verifications"))[0]["changeset_id"]
        same = [
            (api("list_assessments", id=intent), "assess", "list", "--intent", intent),
            (api("list_detections", id=conflict["id"]), "conflicts", "detections", conflict["id"]),
            (api("list_attempts", id=changeset), "changeset", "attempts", changeset),
            (api("list_events", after_seq=3, limit=5), "events", "list", "--after-seq", 3, "--limit", 5),
            (api("audit_events"), "events", "audit"),
            (api("get_graph"), "graph"),
        ]
        for document, *command in same:
            assert data(document) and data(document) == main.run(*command).data
        assert api("get_intent", id="int_none")["error"] == main.run("intent", "show", "int_none").error

        data(api("publish_intent", agent_id="one", summary="Plan", scopes=[{"kind": "file", "key": "a/b.py"}]))
        assert [each["intent"]["summary"] for each in data(api("query_work", scope="file:a/"))] == ["Plan"]
        for _ in range(2):
            assert [each["read_at"] for each in data(api("show_inbox", agent_id="two"))] == [None]
        fuzz(api, tmp_path)


def test_the_guards(main, tmp_path):
    stranger, megabyte = Repo.create(tmp_path / "stranger"), b" " * 2**20
    with daemon(main.root) as api, httpx2.Client(base_url=api.url, trust_env=False) as anonymous:
        get, post, key = api.http.get, api.http.post, api.board.partition("#key=")[2]
        for route in ROUTES:
            assert outcome(anonymous.request(route.method, f"/v1{route.path}")) == (401, "UNAUTHORIZED")
            with_key = anonymous.request(route.method, f"/v1{route.path}", headers={"Authorization": f"Bearer {key}"})
            assert route.method == "GET" or outcome(with_key) == (403, "FORBIDDEN")
        assert api.token not in api.board and api.token_file.stat().st_mode & 0o777 == 0o600
        assert [anonymous.get(path).status_code for path in ("/healthz", "/readyz", "/", "/docs")] == [
            200,
            200,
            200,
            404,
        ]
        assert "://" not in anonymous.get("/openapi.json").text
        assert "default-src 'none'" in anonymous.get("/").headers["Content-Security-Policy"]

        expected = {
            (200, None): [
                get("/v1/status", headers={"Origin": api.url}),
                get("/v1/status", headers={"Host": "localhost:8000"}),
                post("/v1/doctor", content=megabyte[2:] + b"{}"),
                post("/v1/doctor", content=b"\xef\xbb\xbf{}\r\n"),
            ],
            (400, "INVALID_INPUT"): [
                *(post("/v1/doctor", content=body) for body in (b"{", b"[]", b"\xff", b"[" * 100_000, b"9" * 5000)),
                post("/v1/verify?worktree=elsewhere"),
                post("/v1/changesets/chg_1/validate", json={"command": ["true"]}),
                post("/v1/work/int_1/start", json={"intent_id": "int_2"}),
                post("/v1/intents", content=b'{"summary": "s", "metadata": {"a": NaN}}'),
                post("/v1/land", content=rb'{"into": "\ud800"}'),
                get("/v1/status?limit=0"),
                get("/v1/status?limt=1"),
            ],
            (401, "UNAUTHORIZED"): [
                anonymous.get("/v1/status", params={"token": api.token}),
                get("/v1/status", headers={"Authorization": b"Bearer \xe9"}),
            ],
            (403, "FORBIDDEN"): [
                *(get("/", headers={"Host": host}) for host in ("example.invalid", "localhost.example.invalid", "")),
                *(get("/v1/status", headers={"Origin": each}) for each in ("null", "http://localhost:1")),
                post("/v1/changesets/chg_1/accept", json={"allow_unverified": True, "override_reason": "Please"}),
                post("/v1/land", json={"push": True}),
                post("/v1/verify", json={"worktree": str(stranger.root)}),
            ],
            (404, "NOT_FOUND"): [get("/v1/nothing"), get("/board/nothing.js")],
            (405, "NOT_FOUND"): [get("/v1/verify")],
            (413, "RESOURCE_LIMIT"): [
                post("/v1/doctor", content=megabyte + b"{}"),
                post("/v1/doctor", content=iter([megabyte, b"{}"])),
            ],
        }
        for wanted, responses in expected.items():
            assert [outcome(each) for each in responses] == [wanted] * len(responses)
        assert data(api("status"))["as_of_event"] == 0

        main.git("switch", "-qc", os.fsdecode(b"caf\xe9"))
        assert os.fsencode(data(api("verify"))["branch"]) == b"caf\xe9"
        main.ledger.write_bytes(b"not a ledger" * 100)
        assert (outcome(get("/readyz")), code(api("status"))) == ((503, "NOT_READY"), "LEDGER_ERROR")


def test_a_run_outlasts_a_hangup_and_ends_with_the_daemon(project, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREMERGE_JOBS", "2")
    held = Held(project, tmp_path)
    with daemon(held.main.root) as api, ThreadPoolExecutor() as pool:
        with pytest.raises(httpx2.ReadTimeout):
            api.http.post("/v1/verify", json=held.here, timeout=0.3)
        pid = held.started()
        joined = api.http.post("/v1/verify", json=held.here | {"wait_seconds": 0.1})
        assert (joined.status_code, data(joined.json())["status"], held.pids) == (202, "running", [pid])
        assert [card["checking"] for column in data(api("get_board"))["columns"] for card in column["cards"]] == [True]

        waiting = pool.submit(api, "verify", **held.here, fresh=True)
        held.started(2)
        api.process.terminate()
        assert code(waiting.result()) == "INTERRUPTED"
    assert api.process.returncode == 143 and not any(map(is_alive, held.pids))


def test_it_listens_on_loopback_only_and_names_a_port_that_is_taken(main):
    assert not any(map(split_address, ("0.0.0.0:0", "[::]:0", ":0", "example.invalid:0", "127.0.0.1.example.invalid")))
    assert split_address("[::1]:0") == ("::1", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main.run("daemon", "--bind", f"127.0.0.1:{port}").error["message"] == f"Port {port} is already in use"


def test_the_token_lasts_unless_others_could_read_it(main):
    workspace = Workspace(main.root)
    first = Credentials.load(workspace)
    assert Credentials.load(workspace) == first
    first.file.chmod(0o644)
    assert Credentials.load(workspace).token != first.token and first.file.stat().st_mode & 0o777 == 0o600
