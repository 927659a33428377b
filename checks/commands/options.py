"""Separates the options of a command line from its operands."""

from itertools import pairwise

from checks.files.checkout import joined

_FOLDER_OPTIONS = frozenset(["-C", "--directory", "--prefix", "--dir", "--cwd"])
_OPTIONS_WITH_VALUE = _FOLDER_OPTIONS | frozenset(
    """-f -F -n -o -p -r -u -w -W -X --env-file --extra --file --filter --from --group --import --justfile --loader
    --loglevel --reporter --makefile --name --only-group --package --project --python --require --with
    --workspace""".split()  # noqa: SIM905
)


def leading_options(words: tuple[str, ...]) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the leading options with their values, and the remaining words."""
    options = {}
    while words and words[0].startswith("-") and words[0] not in ("-c", "-m"):
        name, equals, value = words[0].partition("=")
        takes_next = not equals and name in _OPTIONS_WITH_VALUE and len(words) > 1
        options[name] = words[1] if takes_next else value
        words = words[2 if takes_next else 1 :]
    return options, words


def all_options(words: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    """Return the options at any position, and the other words."""
    options, words = leading_options(words)
    operands = []
    while words:
        operands.append(words[0])
        found, words = leading_options(words[1:])
        options |= found
    return options, operands


def values_of(words: tuple[str, ...], option: str) -> list[str]:
    """Return every value of a long option, whether it follows a space or a `=`."""
    values = [word for flag, word in pairwise(words) if flag == option]
    return values + [word.removeprefix(f"{option}=") for word in words if word.startswith(f"{option}=")]


def working_folder(cwd: str, options: dict[str, str]) -> str:
    return joined(cwd, next((value for name, value in options.items() if name in _FOLDER_OPTIONS), "."))
