"""Eight goals of six stories at once, under the rate limits of a workflow's own token."""

from tests.benchmarks.goals import prepare
from tests.benchmarks.graphs import generated
from tests.benchmarks.simulation import simulate


def main():
    prepare()
    figures = simulate(*(generated(6, prefix=f"{goal}.") for goal in range(8)), seed=0)
    usage = figures.usage
    print(f"Eight goals of six stories: {figures.minutes:.0f} minutes")
    print(f"In the busiest hour: {usage.peak_requests} requests, {usage.peak_points} points")


if __name__ == "__main__":
    main()
