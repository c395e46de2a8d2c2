"""The first finding for drawn programs. MPELOG_TEST_SEEDS=N runs N with causes and N with none."""

import os

import pytest
from harness import TOOL
from planted import jobs
from planted.causes import SETTINGS, draw_healthy, draw_planted
from planted.judge import GOAL, judge

SEEDS = int(os.environ.get("MPELOG_TEST_SEEDS", "0"))


@pytest.mark.parametrize(("draw", "few"), [(draw_planted, len(SETTINGS)), (draw_healthy, 3)])
def test_first_finding(draw, few, tmp_path):
    errors = {}
    for seed in range(SEEDS or few):
        program, answer = draw(seed)
        if jobs.obstacle(answer):
            continue
        folder = tmp_path / str(seed)
        jobs.build(program, answer, folder)
        # A few runs are too few for a share, so each must be right, if only at the second try.
        for _ in range(1 if SEEDS else 2):
            if not jobs.trace(program, folder):
                pytest.skip("other processes use the cores")
            errors[seed] = judge(TOOL, folder)
            if not errors[seed]:
                break
    if not errors:
        pytest.skip(jobs.obstacle(answer))
    wrong = {seed: error for seed, error in errors.items() if error}
    assert len(errors) - len(wrong) >= GOAL * len(errors), wrong
