"""How a search picks its points and stops the poor ones. It imports Ray, so import it only once connected."""

from __future__ import annotations

from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from . import spec
from .folder import StudyFolder
from .trial import STAGES

_MOST_DRAWS = 200


def _distribution(space: Any) -> Any:
    if isinstance(space, list):
        return CategoricalDistribution(space)
    whole = type(space["low"]) is type(space["high"]) is int
    return (IntDistribution if whole else FloatDistribution)(space["low"], space["high"], log=bool(space.get("log")))


class _NewPoints(OptunaSearch):
    """Optuna, told of the trials that have already run. A point that it draws again gets its old score, untrained."""

    def __init__(self, study: spec.Study, folder: StudyFolder) -> None:
        known = {name: result for name, result in folder.results.items() if result["status"] != "failed"}
        super().__init__(
            {key: _distribution(space) for key, space in study.search.items()},
            metric="score",
            mode="max",
            points_to_evaluate=[result["point"] for result in known.values()] or None,
            evaluated_rewards=[result["score"] for result in known.values()] or None,
            sampler=optuna.samplers.TPESampler(n_startup_trials=5, seed=study.seeds[0] + len(folder.results)),
        )
        self.seed, self.results, self.tried = study.seeds[0], folder.results, set(known)
        self.draws: dict[str, str] = {}  # Optuna's name for each of Tune's trials

    def suggest(self, trial_id: str) -> Any:
        for draw in (f"{trial_id}-{count}" for count in range(_MOST_DRAWS)):
            point = super().suggest(draw)
            assert point is not None
            if (name := spec.trial_id(point, self.seed)) not in self.tried:
                self.tried.add(name)
                self.draws[trial_id] = draw
                return point
            score = self.results.get(name, {}).get("score")
            super().on_trial_complete(draw, None if score is None else {"score": score}, error=score is None)
        return self.FINISHED

    def on_trial_result(self, trial_id: str, result: dict) -> None:
        super().on_trial_result(self.draws[trial_id], result)

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        super().on_trial_complete(self.draws[trial_id], result, error)


def search_settings(study: spec.Study, folder: StudyFolder) -> dict[str, Any]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    halving = ASHAScheduler("stage", "score", "max", max_t=STAGES + 1, grace_period=STAGES // 3, reduction_factor=2)
    return {"search_alg": _NewPoints(study, folder), "scheduler": halving}
