"""Hold the fifth of the symbols that a LightGBM model expects the most of. Run train.py first."""

import json
from pathlib import Path

import lightgbm
import numpy as np
from signals import SPANS, inputs

SAVED = json.loads(Path(__file__).with_name("model.json").read_text())
MODEL = lightgbm.Booster(model_str=SAVED["trees"])


def decide(obs):
    if len(obs.closes) <= max(SPANS) or len(obs.closes) % SAVED["horizon"]:
        return None
    unknown = np.full((1, len(obs.symbols)), np.nan)  # `arena try` may have no features
    features = [obs.features.get(name, unknown) for name in SAVED["features"]]
    expected = MODEL.predict(inputs(obs.closes, features))
    ranked = [
        obs.symbols[column]
        for column in np.argsort(-expected, kind="stable")
        if np.isfinite(obs.closes[-1, column]) and obs.symbols[column] not in obs.risk["deny"]
    ]
    best = ranked[: max(len(ranked) // 5, 1)]
    share = min(1, obs.risk["max_leverage"]) / max(len(best), 1)
    return dict.fromkeys(best, min(share, obs.risk["max_position"] or 1))
