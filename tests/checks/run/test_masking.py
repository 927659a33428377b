"""Secrets never reach a log, a reply or the ledger, and ordinary values stay readable."""

import json
import sys
from urllib.parse import quote

import pytest

from checks.run.masking import MaskedStream, masked
from checks.run.secret_values import printed_forms, secrets_in, settings_in

KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "b3BlbnNzaC1rZXk/djEAAAAA+G5vbmU="]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])


def forms(*files):
    settings = [setting for text in files for setting in settings_in(text)]
    return sorted(printed_forms(each for setting in settings for each in secrets_in(*setting, from_file=True)))


@pytest.mark.parametrize(
    ("settings", "secret"),
    [
        ("export KEY=hunter22", "hunter22"),
        (r'KEY="ab\\cdef"', r"ab\cdef"),
        ("key: hunter22", "hunter22"),
        ('{"apiKey": "s3cr3t"}', "s3cr3t"),
        ("URL=db://me:hunter2@host", "hunter2"),
        ("ANYTHING=x7Kq92LmPz", "x7Kq92LmPz"),
        ("PASSWORD='p@ss w/rd\"1'", quote('p@ss w/rd"1', safe="")),
        ("PASSWORD='p@ss w/rd\"1'", 'p@ss w/rd\\"1'),
        (f'KEY="{KEY}"', json.dumps(KEY)[1:-1]),
        (f"KEY={json.dumps(KEY)}", KEY_LINES[1]),
        (KEY, KEY_LINES[0]),
    ],
)
def test_a_value_is_masked_as_a_program_would_print_it(settings, secret):
    assert masked(f"KEY is {secret}", forms(settings)) == "KEY is ***"


TOKEN = "Zq7Lm2Xw9Rt4Yv8Bn3KcWe7Ui2Oo9Hd1"


@pytest.mark.parametrize(
    ("secret", "printed", "shown"),
    [
        (TOKEN, "'Zq7Lm2Xw9Rt4...e7Ui2Oo9Hd1' 'Zq7L...Hd1' 'Zq7Lm[24 chars]Hd1'", "'***' '***' '***'"),
        (TOKEN, f"- {TOKEN[:20]}\n  {TOKEN[20:]}\n+ {TOKEN[:9]}!{TOKEN[10:]}", "- ***\n  ***\n+ ***!***"),
        (f"sk_live_{TOKEN}", "sk_live_Zq7Lm2... sk_live_ sk_live_other", "***... sk_live_ sk_live_other"),
        ("3f2a9c1e-77b4-4821-a0c5-91d2e6b8f043", "9c1e-77b4-4821-", "***"),
        ("correct-horse-battery-staple", "'correct-hors...ttery-staple' correct-horse", "'***' correct-horse"),
        ("myPassword2024Production", "Password Production myPassword", None),
        (f"Host=db7x9k2q.example.com;Password={TOKEN}", "https://db7x9k2q.example.com/ ;Password=", None),
        (f"eyJhbGciOiJIUzI1NiJ9.eyJ{TOKEN}.{TOKEN}", "eyJhbGciOiJIUzI1NiJ9.eyJ", None),
        (f"github_pat_{TOKEN}00000000abcdefgh", "github_pat_ 00000000 abcdefgh", None),
    ],
)
def test_a_part_of_a_secret_is_masked_unless_it_is_ordinary(secret, printed, shown):
    assert masked(printed, forms(f"KEY='{secret}'")) == (shown or printed)


def test_every_fragment_is_masked_at_every_offset():
    for start in range(len(TOKEN) - 7):
        for indent in ("", " ", "  ", "   "):
            assert masked(indent + TOKEN[start : start + 8], [TOKEN.encode()]) == f"{indent}***"


def test_ordinary_values_are_kept():
    values = ["true", "localhost", "5432", "/var/lib/shop", "src/app.py", "my-shop-api", "api.example.com", "3.11.2"]
    values += ["http://localhost:3000/api", "production", "us-east-1", "ssh://git@example.com/a.git", "127.0.0.1:8000"]
    settings = "# install\nAUTH_ENABLED=false\nKEY_FILE=certs/a.pem\nDB_PASSWORD=postgres\nTOKEN_TTL=86400000\n"
    assert forms(settings + "".join(f"A{index}={value}\n" for index, value in enumerate(values))) == []
    assert masked(" ".join(values)) == " ".join(values)


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("postgres://me@corp:{}@host/db", "abcdQ7x9z"),
        ("postgres://me:{}@host/db", "ab/cd+Q7x9z="),
        (r"https:\/\/me:{}@host\/a", "abcdQ7x9z"),
        ("https://{}@host", "q7Zr2LmX9vKp4Tn8"),
        ("https://{}@host", "q7Zr2LmX9vKp4Tn8:x-oauth-basic"),
        ("http://localhost:4873/@scope/a http://host:80/a/b@1 ssh://administrator@host:22/a?token={}", "abcdQ7x9z"),
    ],
)
def test_credentials_in_a_url_are_masked(url, secret):
    assert masked(url.format(secret)) == url.format("***")


@pytest.mark.parametrize("size", [1, 7, 4099, 1 << 16])
def test_a_secret_is_masked_wherever_the_output_is_split(size):
    piece, shown = b"a hunter22 https://me:pa55@host/x ", b"a *** https://me:***@host/x "
    times = 3 if size < 100 else 9000  # one line that is longer than the buffer
    stream, data = MaskedStream([b"hunter22", b"hunter"]), piece * times + b"\nhunter22"
    output = b"".join(stream.feed(data[start : start + size]) for start in range(0, len(data), size))
    assert output + stream.finish() == shown * times + b"\n***"


def test_no_secret_is_shown_or_stored(project):
    test = (
        "import os, pathlib, pytest\n"
        "@pytest.mark.parametrize('key', [os.environ['SHOP_TOKEN']])\n"
        "def test_it(key):\n"
        "    files, key = ['.env', 'keys.json'], key + ' plan' + 'ted-333'  # only the primary checkout has that one\n"
        "    pytest.fail(' '.join([key, *(pathlib.Path(name).read_text() for name in files)]), pytrace=False)\n"
    )
    registry = (
        f'[checks.t]\ncommand = ". ./.env; {sys.executable} -m pytest -q"\npass_env = ["SHOP_TOKEN"]\n'
        '[dependencies.".env"]\ncopy = true\n[dependencies."keys.json"]\ncopy = true\n'
        '[dependencies.gen]\nsetup = "echo $SETUP_SECRET; mkdir gen; touch gen/a"\n'
    )
    files = {".gitignore": ".env\n.env.local\nkeys.json\ngen\n", "api/v1/a.txt": "", "test_a.py": test}
    main = project(registry, files | {".env.example": "DEMO_KEY=shared-0123456789\n"})
    main.write({".env": "API_KEY=planted-111\nDEMO_KEY=shared-0123456789\nHOST=localhost\n"})
    main.write({"keys.json": '{"id": "planted-222222"}', "api/v1/.env.local": "DB=postgres://u:planted-333@h/d\n"})
    agent, env = main.worktree("agent", {"a.txt": ""}), {"SHOP_TOKEN": "planted-444", "SETUP_SECRET": "planted-555"}
    assert agent.run("doctor", "--fix", env=env).code == 0
    reply = agent.verify(env=env)
    assert reply.code == 1 and "planted" not in reply.stdout + reply.stderr
    for text in ("test_it[***]", "API_KEY=***", "shared-0123456789", "=localhost"):
        assert text in reply.stdout, reply.stdout
    assert not [file for file in (main.root / ".git").rglob("*") if file.is_file() and b"planted" in file.read_bytes()]


def test_a_dotenv_file_is_found_among_many_folders_of_the_primary_checkout(project):
    folders = {f"packages/{number}/src/index.js": "" for number in range(300)}
    main = project('[checks.test]\ncommand = "echo Zq8-x1Lm0-Tt93kd"\n', folders)
    agent = main.worktree("agent")
    main.write({"packages/299/src/.env": "API_TOKEN=Zq8-x1Lm0-Tt93kd\n"})
    assert agent.verify().checks["test"]["output_tail"] == "***\n"


def test_a_push_error_shows_no_credentials(project):
    main = project('[checks.t]\ncommand = "true"\n[landing]\nremote = "origin"\n')
    main.with_remote()
    main.write({".git/hooks/pre-push": "#!/bin/sh\necho cannot reach https://me:planted@example.invalid/r; exit 1\n"})
    reply = main.worktree("agent", {"a.txt": ""}).run("land")
    assert "https://me:***@example.invalid/r" in reply.stdout and "planted" not in reply.stdout + reply.stderr
