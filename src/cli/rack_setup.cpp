#include "cli/rack_setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace fabricvet::cli {
namespace {

/// The ranks of the rack's next two nodes whose memory this rank tries, or none.
std::vector<int> partners_in_rack(const Layout& layout, int rank) {
  constexpr std::size_t kPartners = 2;
  if (layout.rack_of(rank) < 0) return {};
  const std::vector<int>& ring = layout.in_rack(layout.rack_of(rank));
  const std::size_t place = std::ranges::find(ring, rank) - ring.begin();
  std::vector<int> partners;
  for (std::size_t step = 1; step < ring.size() && partners.size() < kPartners; ++step) {
    const int other = ring[(place + step) % ring.size()];
    const int node = layout.node_of(other);
    if (node != layout.node_of(rank) && (partners.empty() || node != layout.node_of(partners.back())))
      partners.push_back(other);
  }
  return partners;
}

}  // namespace

void pretend_rack(const plan::Request& request, Rank& rank) {
  const bool wanted =
      std::ranges::count(request.tests, Test::rack) + std::ranges::count(request.only.scopes, Scope::rack) > 0;
  if (request.share_gpu && wanted && rank.domain.uuid.empty()) rank.domain.uuid = rank.uuid;
}

std::string try_sharing_in_rack(mpi::Job& job, const Layout& layout, const std::string& node,
                                const std::unique_ptr<Backend>& backend,
                                const std::function<void(const std::function<void()>&)>& attempt) {
  const auto cause_in = [&](const std::function<void()>& step) {
    std::string cause;
    attempt([&] {
      try {
        step();
      } catch (const Unsupported& error) {
        cause = error.what();
      }
    });
    return cause;
  };
  const std::vector<int> partners = partners_in_rack(layout, job.rank());
  std::string offer;
  std::string cause = partners.empty() ? "" : cause_in([&] { offer = backend->offer_to_rack(); });
  std::vector<Ballot> ballots{{job.rank(), {}, offer.empty() ? "" : node + '\n' + offer}};
  for (const int partner : partners) ballots.push_back({partner});
  ballots = job.agree(BarrierGroup::job, std::move(ballots));
  if (!cause.empty()) return cause;
  // A node that has lost touch is cut off from both its partners, and its neighbours only from it.
  for (const Ballot& theirs : std::span(ballots).subspan(1)) {
    if (theirs.note.empty()) continue;
    const std::size_t end = theirs.note.find('\n');
    cause = cause_in([&] { backend->reach_in_rack(theirs.note.substr(end + 1)); });
    if (cause.empty()) break;
    cause = fmt::format("the memory of {} is out of reach: {}", theirs.note.substr(0, end), cause);
  }
  return cause;
}

Mnnvl agree_on_mnnvl(mpi::Job& job, const Layout& layout, const NvlinkDomain& domain) {
  const int rack = layout.rack_of(job.rank());
  const Mnnvl own = domain.no_imex.empty() ? domain.mnnvl : Mnnvl::off;
  // Ballots merge by maximum, so the least travels negated.
  const double least = -job.agree(BarrierGroup::job, {{rack, {-static_cast<double>(own)}}}).front().values.front();
  return rack < 0 ? Mnnvl::none : static_cast<Mnnvl>(least);
}

}  // namespace fabricvet::cli
