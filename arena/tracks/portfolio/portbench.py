"""PortBench's configuration files, restated in a sweep's own keys.

Only keys that PortBench has are ever ignored, so a misspelt one is still refused.
"""

from typing import Any

from arena.core.models import Json, unknown
from arena.datasets.loading import MULTIASSET

_PROVIDERS = ["processed", "mock"]
_RETRIES = ("call_max_attempts", "retry_failed_calls")
_UNUSED = (
    *("batch_id", "sec_dir", "data_version", "noise", "logging", "use_tools", "sa_only"),
    *("pipeline_schema_version", "call_artifact_root", "required_gate", "resource_budget"),
    *("max_rebalances_per_window", "factual_pit_prefix_stages", "legacy_stage_reuse_root"),
    *("sigma_ablation_values", "interventions", *_RETRIES),
)
_UNUSED_OF_A_MODEL = ("architecture_id", "intervention_max_tokens", "parallel_questions")
_UNUSED_OF_QUESTIONS = (
    *("dataset_path", "parallel_questions", "save_responses", "freeze_manifest", *_RETRIES),
    *("t3t4_redesign", "t3t4_numeric_weight", "t3t4_explanation_weight"),
    *("template_version", "scorer_version"),
)
_UNUSED_VALUES = (("on_error", "fail_fast"), ("split", "all"), ("info_level", "both"))
_ABSENT_BASELINE = {"baseline": "black_litterman"}


def restated(document: Json) -> Json:
    """Return a config in our keys. Its `ignored` names all that has no counterpart here."""
    ignored: list[str] = []
    values = _without(document, _UNUSED, "", ignored)
    if isinstance(questions := values.get("qa"), dict):
        values["qa"] = _without(questions, _UNUSED_OF_QUESTIONS, "qa.", ignored)
    if isinstance(models := values.get("models"), list):
        values["models"] = _models(models, ignored)
    if (period := values.pop("normal_period", None)) and not values.get("normal_periods"):
        values["normal_periods"] = [period]
    if values.pop("resume", None):
        values["reuse_latest"] = True
    if tag := values.pop("experiment_tag", None):
        values["output_root"] = f"{values.get('output_root') or 'results'}_{tag}"
    _name_the_data(values)
    return values | {"ignored": list(dict.fromkeys(ignored))} if ignored else values


def _without(section: Json, keys: tuple[str, ...], prefix: str, ignored: list[str]) -> Json:
    kept = {}
    for key, value in section.items():
        if key in keys:
            ignored.append(prefix + key)
        elif (key, value) in _UNUSED_VALUES:
            ignored.append(f"{prefix}{key}: {value}")
        else:
            kept[key] = value
    return kept


def _models(stated: list[Any], ignored: list[str]) -> list[Any]:
    """A model that is listed once for each of PortBench's architectures runs once."""
    models: list[Any] = []
    for each in stated:
        if each == _ABSENT_BASELINE:
            ignored.append(f"baseline: {each['baseline']}")
        elif isinstance(each, dict):
            model = _without(each, _UNUSED_OF_A_MODEL, "models.", ignored)
            if model == each or model not in models:
                models.append(model)
        else:
            models.append(each)
    return models


def _name_the_data(values: Json) -> None:
    provider, folder = (values.pop(key, None) for key in ("data_provider", "data_dir"))
    provider = str(provider or "").lower()
    if provider not in ("", *_PROVIDERS):
        raise ValueError(unknown("data_provider", provider, _PROVIDERS))
    if data := MULTIASSET if provider == "mock" else folder:
        if values.get("data"):
            raise ValueError("the data is given twice: keep `data`, or the other keys for it")
        values["data"] = data
    if provider and not values.get("data"):
        raise ValueError("give `data_dir`, a folder that `arena data prepare` has made")
