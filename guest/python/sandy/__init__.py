"""Progress, evidence and MCP calls, for Python that runs in a Sandy sandbox."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any, Iterable, Mapping, NamedTuple

__all__ = ["Evidence", "SandyError", "ToolResult", "mcp", "progress"]


class SandyError(RuntimeError):
    """Sandy refused a call, or the call failed."""


class ToolResult(NamedTuple):
    text: str  # The text blocks, joined by newlines.
    content: list[dict[str, Any]]
    structured_content: Any


def _run_command(*words: str, stdin: str = "") -> Any:
    """Runs the `sandy` command, and parses what it prints."""
    done = subprocess.run(
        ["/sandy/bin/sandy", *words], input=stdin, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode != 0:
        raise SandyError(done.stderr.strip().removeprefix("sandy: ").removesuffix(". See `sandy --help`"))
    sys.stderr.write(done.stderr)
    return json.loads(done.stdout)


def progress(message: object) -> None:
    """Tells whoever is waiting for the run what the script is doing now."""
    sys.stderr.write(f"[--> {' '.join(str(message).splitlines())}\n")
    sys.stderr.flush()


class Evidence:
    """The investigation's ledger: evidence.jsonl in SANDY_OUTPUT."""

    @staticmethod
    def append(
        *, summary: str, hypotheses: Iterable[str] = (), data_file: str | os.PathLike[str] | None = None
    ) -> dict[str, Any]:
        """Records a finding, and returns its entry. Needs a session.

        data_file is relative to SANDY_OUTPUT. Write and close it first, so that all of it is hashed.
        """
        if isinstance(hypotheses, str):
            raise TypeError(f"hypotheses must be a list of strings, such as [{hypotheses!r}]")
        words = ["evidence", "--summary", summary]
        for hypothesis in hypotheses:
            words += ["--hypothesis", hypothesis]
        if data_file is not None:
            words += ["--data-file", os.path.join("/workspace/output", data_file)]
        entry: dict[str, Any] = _run_command(*words)
        return entry


class _Mcp:
    """The third-party MCP servers of the user's sandy.json."""

    def call(self, server: str, tool: str, args: Mapping[str, Any] | None = None) -> ToolResult:
        """Raises SandyError if the call is refused or fails, or the tool reports an error."""
        arguments = json.dumps(args or {}, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
        result = _run_command("mcp", "call", "--json", server, tool, "-", stdin=arguments)
        content = result.get("content", [])
        text = "\n".join(block["text"] for block in content if "text" in block)
        return ToolResult(text, content, result.get("structuredContent"))


mcp = _Mcp()
