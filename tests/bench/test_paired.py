"""The benchmark's verdicts, on seeded figures."""

import random
import unittest
from unittest import mock

import paired
from paired import Contest, NoFigureError, Target, in_turns

from support import runner


def contest_on(seed, lead, noise):
    """Both tools read a link that drifts by a tenth. The peer reads `lead` times as much."""
    draw = random.Random(seed)

    def take(_ours_first):
        link = draw.uniform(45, 55)
        return [link * draw.gauss(1, noise)], [lead * link * draw.gauss(1, noise)]

    return Contest([Target("rate", 0.995)], take)


def outcome_of(contest):
    paired.sample([contest], budget_s=60, most_pairs=48)
    return contest.targets[0].outcome(contest.pairs[0])


class Paired(unittest.TestCase):
    def test_a_row_gives_each_side_its_own_spread(self):
        row = Target("rate").row([(98, 50), (99, 50), (100, 50), (101, 50), (102, 50)])
        self.assertIn("| 100 | 50 | 2.0%, 0.0% | 5 |", row)

    def test_the_interval_is_that_of_the_sign_test(self):
        for count, ranks in ((6, (1, 6)), (9, (2, 8)), (12, (3, 10)), (100, (40, 61))):
            self.assertEqual(paired.median_interval(range(count, 0, -1)), ranks)
        self.assertEqual(Target("rate", 0.5).outcome(5 * [(1, 1)]), "inconclusive")

    def test_a_peer_that_reads_three_percent_more_is_a_miss_and_an_equal_one_is_not(self):
        for seed in range(20):
            self.assertEqual(outcome_of(contest_on(seed, 1.03, 0.002)), "missed")
            self.assertEqual(outcome_of(contest_on(seed, 1, 0.002)), "met")

    def test_noise_does_not_meet_a_target(self):
        outcomes = [outcome_of(contest_on(seed, 1.03, 0.1)) for seed in range(200)]
        self.assertLessEqual(outcomes.count("met"), 5)
        self.assertGreater(outcomes.count("inconclusive"), 100)

    def test_the_order_alternates_until_the_pairs_decide(self):
        order = []

        def tool(name):
            def take():
                order.append(name)
                return [1.0]

            return take

        paired.sample([Contest([Target("rate", 0.9)], in_turns(tool("a"), tool("b")))], budget_s=60)
        self.assertEqual("".join(order), 3 * "abba")

    def test_undecided_contests_share_the_time_and_not_the_turns(self):
        clock = [0]

        def taking(seconds):
            def take(ours_first):
                clock[0] += seconds
                return [2 if ours_first else 0.5], [1]

            return Contest([Target("rate", 1)], take)

        contests = [taking(20), taking(2), taking(200)]
        with mock.patch("time.monotonic", lambda: clock[0]):
            paired.sample(contests, budget_s=1600)
        self.assertEqual([len(each.pairs[0]) for each in contests], [10, 100, 6])

    def test_a_tool_that_fails_costs_only_its_own_figures(self):
        def broken(_ours_first):
            raise NoFigureError("it ended with code 1")

        contests = [Contest([Target("time", most=1)], broken), contest_on(1, 1, 0)]
        self.assertEqual(paired.sample(contests, budget_s=60), ["time: it ended with code 1"])
        self.assertEqual([each.rows()[0].split("|")[-2].strip() for each in contests], ["not measured", "met"])


if __name__ == "__main__":
    runner.main()
