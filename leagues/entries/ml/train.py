"""Fit the model on a league's training data: python train.py train/frame.parquet"""

import json
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from signals import SPANS, inputs

HORIZON = 5  # bars
PRICES = {"time", "symbol", "open", "high", "low", "close", "volume"}

table = pd.read_parquet(sys.argv[1])
names = [name for name in table.columns if name not in PRICES]
wide = table.set_index(["time", "symbol"]).unstack()
closes, features = wide["close"].to_numpy(), [wide[name].to_numpy() for name in names]

# An order fills on the bar after its decision, so the target starts there.
bars = range(max(SPANS), len(closes) - HORIZON - 1)
x = np.vstack([inputs(closes[: bar + 1], [grid[: bar + 1] for grid in features]) for bar in bars])
ahead = pd.DataFrame([closes[bar + 1 + HORIZON] / closes[bar + 1] - 1 for bar in bars])
y = ahead.sub(ahead.mean(axis=1), axis=0).to_numpy().ravel()  # beyond the market's
known = np.isfinite(y)

settings = {"num_leaves": 8, "min_data_in_leaf": 200, "learning_rate": 0.03, "verbose": -1}
model = lightgbm.train(settings, lightgbm.Dataset(x[known], y[known]), num_boost_round=100)
saved = {"features": names, "horizon": HORIZON, "trees": model.model_to_string()}
Path(__file__).with_name("model.json").write_text(json.dumps(saved))
print(f"Trained on {known.sum():,} rows of {x.shape[1]} inputs, and wrote model.json.")
