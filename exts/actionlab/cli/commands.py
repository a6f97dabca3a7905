"""One function per command. Each checks what it can before it loads the simulator."""

from pathlib import Path

from ..evaluation.protocol import Protocol
from ..files import require_writable, write_whole
from ..runs import Run


def evaluate(
    policies: list[str],
    scenarios: list[str] | None,
    episodes: int,
    seed: int,
    physics: str | None,
    json_file: Path | None,
) -> None:
    """Measure policies on their task's scenarios."""
    for path in filter(None, [json_file]):
        require_writable(path)
    jobs = []
    for run in map(Run.open, dict.fromkeys(policies)):
        protocol = Protocol.of(run.task)
        for name in dict.fromkeys(scenarios or protocol.scenarios or ["training"]):
            protocol.scenario(name)
            jobs.append((run, name))

    from ..evaluation import evaluate, tables

    results = [evaluate.evaluate(run, name, episodes, seed, physics) for run, name in jobs]
    print(tables.as_text(results))
    if json_file:
        write_whole(json_file, tables.as_json(results) + "\n")
