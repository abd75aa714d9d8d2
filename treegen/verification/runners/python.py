"""Runs generated Python in this process."""

from typing import Any

from treegen.errors import EngineError
from treegen.verification.runners.job import EngineAnswer, Job, RawRow


def run(job: Job) -> list[EngineAnswer]:
    module: dict[str, Any] = {}
    try:
        exec(compile(job.source, "generated.py", "exec"), module)  # noqa: S102 (we wrote it)
    except Exception as error:  # noqa: BLE001 (a user's template can break it in any way)
        raise EngineError(repr(error)) from None
    outputs, classes = job.settings.outputs, job.model.classes
    explains = job.settings.explains

    def answer(row: RawRow) -> EngineAnswer:
        try:
            shares = module["predict_proba"](row) if "probability" in outputs else {}
            rule, reason = module["explain"](row) if explains else (None, None)
            in_order = [shares[label] for label in classes if shares]
            return job.answer(module["predict"](row), in_order, rule, reason)
        except Exception as error:  # noqa: BLE001
            return EngineError(repr(error))

    return [answer(row) for row in job.rows]
