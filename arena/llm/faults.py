"""Whose fault a provider's error is, and whether it will pass.

A status does not say: a 400 may be a spending limit (Anthropic), arrears (DashScope), a bad key or
region (Gemini) or a setting that the model lacks. So an error is the host's unless it says that
the prompt or the model's name is at fault. The other mistake would be signed, and this one is not.
"""

import re

_OF_THE_PROMPT = re.compile(
    r"context[ _](length|window|size|limit)|(prompt|input) (is )?too long|prompt 超长"
    r"|input token count|model token limit|range of input length"
    r"|content[ _](filter|policy|management|exists risk)|data_?inspection_?failed"
    r"|requires moderation|invalid_prompt|sensitivecontent|high risk"
)
_OF_THE_NAME = re.compile(
    r"model_?not_?found|(no such|unknown|invalid) model|not a (valid|chat) model|not_found_error.*"
    r"model: |models?\b.{0,220}\b(not (found|exist))|模型不存在"
)
_OUT_OF_MONEY = re.compile(r"insufficient_quota|spend_limit|exceeded_current_quota")


def is_the_requests(status: int | None, body: str) -> bool:
    """Say whether the prompt is too long or is filtered, or there is no such model."""
    said = body[:4096].lower()
    if status not in (400, 403, 404, 413, 422):
        return False
    return status == 413 or bool(_OF_THE_PROMPT.search(said) or _OF_THE_NAME.search(said))


def will_pass(status: int | None, body: str) -> bool:
    busy = status is None or status >= 500 or status in (408, 409, 429)
    return busy and not _OUT_OF_MONEY.search(body)


def refuses(setting: str, error: str | None) -> bool:
    """Say whether a reply's error is a provider's refusal of one setting."""
    return bool(error and re.search(rf"answered (400|422): .*{re.escape(setting)}", error.lower()))
