"""Open conflicts and unread messages, printed after a command's result."""

from collections.abc import Container
from typing import Any

from gate.cli.console import Console, Styled
from gate.cli.views.cells import coloured


def show_notices(console: Console, notices: dict[str, Any], shown: Container[str]) -> None:
    conflicts = [each for each in notices["conflicts"] if each["id"] not in shown]
    for each in conflicts:
        id = Styled(f"[{each['id']}]", "dim")
        console.say(coloured(each["severity"]), f"{each['kind']}:", each["explanation"], id)
    if conflicts:
        console.say(
            Styled(f"{notices['open_conflicts']} open; `foremerge conflicts check` suggests what to do.", "dim")
        )
    messages = [each for each in notices["messages"] if each["id"] not in shown]
    for each in messages:
        console.say(Styled(f"Message from {each['from']}:", "cyan"), each["message"])
    if messages:
        console.say(Styled(f"{notices['unread_messages']} unread; `foremerge coordinate inbox` shows them.", "dim"))
