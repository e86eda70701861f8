"""Where pruning from 20 nodes ends on data that a network of three nodes made, over ten seeds."""

from engine.networks.settings import PruningTest
from tests.engine.networks.plants import three_nodes, trained

ROWS = 2_000


def main():
    for test in (PruningTest.CORRECTED, PruningTest.PUBLISHED):
        for noise, correlation in (("white", 0.0), ("autocorrelated", 0.9)):
            records = (three_nodes(seed, correlation, ROWS) for seed in range(10))
            sizes = [trained(signals, pruning=test, committee=1).hidden_nodes for signals in records]
            right = sum(2 <= nodes <= 4 for nodes in sizes)
            print(f"{test.capitalize()} test, {noise} noise: 2 to 4 nodes in {right} of 10 seeds {sizes}")


if __name__ == "__main__":
    main()
