"""S9, an old ledger against a new one, and the cost of observing a diff."""

import itertools
import random

from gate.conflicts.scopes import OPERATIONS
from gate.ledger.scope import Scope
from gate.work.agents import register_agent
from gate.work.claims import claim_work
from gate.work.declaring import publish_intent
from gate.workspace import Workspace
from tests.bench import inputs
from tests.bench.rows_shapes import add_verifications

_VERBS = ["Add", "Fix", "Rework", "Speed up", "Document", "Validate", "Cache", "Split"]
_NOUNS = ["billing", "search", "login", "export", "upload", "report", "audit", "email", "queue", "theme", "quota"]


def fill_with_live_intents(workspace, number=1000):
    """Each has an agent, three scopes and a claim. Their summaries share words, and some of their scopes clash."""
    chance = random.Random(number)
    with workspace.ledger.transaction():
        for each in range(number):
            agent = register_agent(workspace, f"agent-{each}", no_worktree=True).id
            scopes = [
                Scope("symbol", f"Service{chance.randrange(number * 2)}", chance.choice(OPERATIONS)),
                Scope("file", f"src/p{each % 40}/f{each}.py", "modify"),
                Scope("schema", f"table{each % 100}.column{each}", "add"),
            ]
            summary = f"{chance.choice(_VERBS)} {' '.join(chance.sample(_NOUNS, 3))} for customer {each}"
            publish_intent(workspace, summary, scopes, agent_id=agent)
            claim_work(workspace, scopes[1:2], agent_id=agent)


def s9(bench):
    new, old = (inputs.agent_worktree(inputs.generated(bench, 200)) for _ in range(2))
    add_verifications(bench, new, 0)
    add_verifications(bench, old, 100_000)
    with Workspace(old.root) as workspace:
        fill_with_live_intents(workspace)
    publish = ("intent", "publish", "--summary", "Fix billing search export", "--scope", "symbol:Service7=extend")
    for name, arguments in {
        "verify": ["verify"],
        "log": ["log"],
        "status": ["status"],
        "intent publish": publish,
    }.items():
        baseline = bench.ours(new.root, *arguments)._replace(name="a new ledger")
        bench.compare(
            f"`{name}`, 1,000 live intents, 100,000 verifications", bench.ours(old.root, *arguments), baseline, 1.5
        )


def observing(bench):
    """The first `verify` of a commit that edits 20 real source files, none of which has been parsed as it now is."""
    repo = inputs.agent_worktree(inputs.register(inputs.source_archive(bench, "werkzeug==3.0.0"), inputs.NO_OP))
    paths, edits = sorted(repo.root.glob("src/werkzeug/*.py"))[:20], itertools.count()

    def commit():
        repo.commit({path: f"{path.read_text()}\n\ndef added{next(edits)}(): ...\n" for path in paths})

    bench.measure("`verify` after a commit to 20 Python files", bench.ours(repo.root, "verify", prepare=commit))


ROWS = {"S9": s9, "x-observing": observing}
