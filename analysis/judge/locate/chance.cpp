#include "judge/locate/chance.hpp"

#include <cmath>

namespace fabricvet::judge {

double binomial_tail(int least, int trials, double chance) {
  double sum = 0;
  for (int events = least; events <= trials; ++events) {
    sum += std::exp(std::lgamma(trials + 1) - std::lgamma(events + 1) - std::lgamma(trials - events + 1) +
                    events * std::log(chance) + (trials - events) * std::log1p(-chance));
  }
  return sum;
}

double Rounds::likelihood(double chance) const {
  return (slow > 0 ? slow * std::log(chance) : 0) + (slow < all ? (all - slow) * std::log1p(-chance) : 0);
}

double Rounds::chance_beside(const Rounds& others) const {
  const auto log_beta = [](double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); };
  const int sound = others.all - others.slow;
  double sum = 0;
  for (int events = slow; events <= all; ++events) {
    sum += std::exp(log_beta(others.slow + events, sound + all - events) - log_beta(others.slow, sound) -
                    log_beta(events + 1, all - events + 1));
  }
  return sum / (all + 1);
}

}  // namespace fabricvet::judge
