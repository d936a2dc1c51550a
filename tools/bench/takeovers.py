"""Shows when the plans of a loop got faster, for first_second.py and under_jit.py."""

import time

import fftune

SECONDS_BETWEEN_LOOKS = 0.01


class Takeovers:
    """Times count from when it is made, which should be after the first call."""

    def __init__(self) -> None:
        self._start = self._due = time.perf_counter()
        self._plans = {plan.problem: plan for plan in fftune.cache.plans()}
        self._seen: dict[str, list[str]] = {}

    def look(self) -> None:
        """For between the calls that are timed."""
        now = time.perf_counter()
        if now < self._due:
            return
        self._due = now + SECONDS_BETWEEN_LOOKS
        for plan in fftune.cache.plans():
            if plan.recipe != self._plans.get(plan.problem, plan).recipe:
                at = f"{plan.time_ms:.3f} ms from {now - self._start:.2f} s (trial {plan.trials})"
                self._seen.setdefault(plan.problem, []).append(at)
            self._plans[plan.problem] = plan

    def text(self) -> str:
        """For each plan, the times that its search measured, and its last recipe."""
        return "\n".join(
            f"    {problem}: {plan.baseline_ms:.3f} ms, "
            f"{', '.join(self._seen.get(problem, ['no takeover']))}\n        {plan.source}: {plan.recipe}"
            for problem, plan in self._plans.items()
        )
