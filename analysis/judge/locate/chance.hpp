#pragma once

// How likely it is that bad rounds fall on one part by chance.

namespace fabricvet::judge {

/// The chance of `least` or more events in so many trials.
double binomial_tail(int least, int trials, double chance);

struct Rounds {
  int slow = 0;
  int all = 0;

  void operator+=(const Rounds& more) {
    slow += more.slow;
    all += more.all;
  }
  [[nodiscard]] double share() const { return static_cast<double>(slow) / all; }
  /// The logarithm of their chance, if each is slow with this one.
  [[nodiscard]] double likelihood(double chance) const;
  [[nodiscard]] double likelihood() const { return likelihood(share()); }
  /// The chance of so many slow ones or more, if they are as common as among `others`. It is beta-binomial, since few
  /// others say little of how common that is.
  [[nodiscard]] double chance_beside(const Rounds& others) const;
};

}  // namespace fabricvet::judge
