import pytest

from differential import PATHS, run_case


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("first_seed", [0, 60, 120])
def test_generated_cases_match_the_oracle(path, first_seed):
    for seed in range(first_seed, first_seed + 60):
        print("seed", seed)
        run_case(path, seed)
