"""The manual page and the completions."""

import re
import subprocess

import pytest

COMMANDS = ["sort", "argsort", "topk", "status", "bench"]


@pytest.mark.parametrize(
    ("kind", "spelling"), [("man", "--{}"), ("bash", "--{}"), ("zsh", "--{}"), ("fish", "-l {}")]
)
def test_every_flag_of_the_help_is_there(cli, kind, spelling):
    text = cli("--generate", kind).stdout.decode().replace("\\-", "-")
    flags = {
        flag
        for command in COMMANDS
        for flag in re.findall(r"--([a-z-]+)", cli(command, "--help").stdout.decode())
    }
    assert {"key", "footer-lines", "burst"} <= flags
    assert [flag for flag in flags if spelling.format(flag) not in text] == []


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", ["sort", "status"]),
        ("topk 5 --sm", ["--smallest"]),
        ("sort --sm", []),
        ("sort --date-order ", ["dmy", "mdy", "ymd"]),
        ("sort --decimal = c", ["comma"]),
        ("bench --op t", ["topk"]),
    ],
)
def test_bash_completes_commands_flags_and_choices(cli, line, offered):
    script = cli("--generate", "bash").stdout.decode()
    script += """COMP_WORDS=(sortwire "$@") COMP_CWORD=$#
    _sortwire sortwire "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    assert (
        subprocess.check_output(["bash", "-c", script, "bash", *line.split(" ")], text=True).split()
        == offered
    )
