#include "plan/suites.hpp"

#include <set>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"

namespace fabricvet::plan {
namespace {

/// Each entry admits the cases that fit it (see is_usual). None: the suite lacks the test.
using Defaults = std::vector<Selection>;

/// The values that hold wherever a default names none. An entry of `full` that wants them all lists them.
Selection plain(Selection usual) {
  const auto fill = [](auto& list, auto value) {
    if (list.empty()) list.push_back(value);
  };
  fill(usual.routes, Route::direct);
  fill(usual.dtypes, DataType::float32);
  fill(usual.redops, RedOp::sum);
  fill(usual.buffers, Buffers::plain);
  fill(usual.duplex, 0);
  fill(usual.in_place, 0);
  fill(usual.graph, 0);
  fill(usual.numas, kNearNuma);
  return usual;
}

/// Any other scope would repeat these, or have nothing to exchange.
std::vector<Scope> distinct_scopes(const Layout& layout) {
  if (layout.nodes() == 1) return {Scope::node};
  std::vector<Scope> scopes = layout.rails() == 1 ? std::vector{Scope::rack, Scope::world} : all_values<Scope>();
  if (layout.racks() == 0) std::erase(scopes, Scope::rack);
  return scopes;
}

/// Reads by the copy engine alone are what other racks' published figures are of.
Selection lone_reads() { return {.engines = {Engine::ce}, .initiators = {Initiator::dst}, .loads = {Load::alone}}; }

/// Those that NCCL has symmetric kernels for.
Selection with_registered_buffers(const std::vector<Scope>& scopes) {
  return {.ops = {Op::all_reduce, Op::all_gather, Op::reduce_scatter},
          .scopes = scopes,
          .buffers = {Buffers::registered, Buffers::symmetric}};
}

std::vector<int> distinct_numas(const Context& context) {
  const std::vector<Node>& nodes = context.inventory.nodes;
  const auto count = [&](auto fits) {
    return std::count_if(nodes.begin(), nodes.end(), [&](const Node& node) { return fits(memory_nodes(node).size()); });
  };
  if (count([](std::size_t size) { return size > 1; }) == 0) return {kNearNuma};
  std::vector<int> numas = context.numas;
  if (count([](std::size_t size) { return size == 0; }) > 0) numas.push_back(kNearNuma);
  return numas;
}

Selection writes(const std::vector<Engine>& engines, const std::vector<Load>& loads) {
  return {.engines = engines, .initiators = {Initiator::src}, .loads = loads};
}

/// Verbs cases are admitted only by an entry of that engine. Between nodes they use GPU memory where they can.
Selection by_verbs(const Context& context, Selection usual) {
  usual.engines = {Engine::verbs};
  if (context.only.loads == std::vector{Load::congested}) usual.memories = {Memory::pinned};
  if (usual.memories.empty())
    usual.memories = {context.request.backend == Source::cpu ? Memory::pinned : Memory::device};
  return usual;
}

/// The ladder, and then `others`.
Defaults with_verbs(const Context& context, const Defaults& others) {
  const std::vector<Op> copy{Op::copy};
  const std::vector<Initiator> write{Initiator::src};
  Defaults all{by_verbs(context, {.routes = {Route::loopback}, .memories = {Memory::pinned, Memory::device}}),
               by_verbs(context, {.ops = copy, .initiators = write}),
               by_verbs(context, {.ops = copy, .initiators = {Initiator::dst}, .loads = {Load::together}}),
               by_verbs(context, {.ops = copy, .initiators = write, .loads = {Load::together}, .duplex = {1}}),
               by_verbs(context, {.ops = {Op::pingpong}, .loads = {Load::alone}})};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

/// For a test that the user named.
Defaults wide_defaults(const Context& context, Test test) {
  const std::vector<Engine> copiers = copy_engines(context.request.backend);
  switch (test) {
    case Test::host:
    case Test::local: return {Selection{.engines = copiers, .loads = {Load::alone, Load::together}}};
    case Test::staging: return {Selection{.numas = distinct_numas(context)}};
    case Test::p2p:
    case Test::latency: return {Selection{.engines = copiers, .loads = {Load::alone}}};
    case Test::rack: return {lone_reads(), Selection{.loads = {Load::together}}};
    case Test::net: return with_verbs(context, {Selection{.ops = {Op::copy}, .memories = {Memory::pinned}}});
    case Test::collective: return {Selection{.scopes = distinct_scopes(context.layout)}};
  }
  return {};
}

Defaults quick_defaults(const Context& context, Test test) {
  const Engine copier = copy_engines(context.request.backend).front();
  std::vector<Scope> scopes = distinct_scopes(context.layout);
  std::erase(scopes, Scope::rail);
  if (test == Test::local && context.layout.ranks() > 1 && !holds(context.request.tests, test)) return {};
  switch (test) {
    case Test::host:
    case Test::local: return {Selection{.engines = {copier}, .loads = {Load::alone}}};
    case Test::p2p: return {writes({copier}, {context.layout.rails() <= 4 ? Load::alone : Load::together})};
    case Test::rack: return {lone_reads()};
    case Test::net:
      return {Selection{.ops = {Op::copy},
                        .engines = {library_engine(context.request.backend)},
                        .memories = {Memory::pinned},
                        .loads = {Load::together}}};
    case Test::collective: return {Selection{.ops = {Op::all_reduce}, .scopes = scopes}};
    default: return {};
  }
}

Defaults acceptance_defaults(const Context& context, Test test) {
  if (holds(context.request.tests, test)) return wide_defaults(context, test);
  const std::vector<Engine> copiers = copy_engines(context.request.backend);
  const Engine library = library_engine(context.request.backend);
  switch (test) {
    case Test::host:
    case Test::local:
    case Test::rack: return wide_defaults(context, test);
    case Test::p2p:
      return {writes({copiers.front()}, {Load::alone}), writes({copiers.back(), library}, {Load::together})};
    case Test::latency:
      if (context.request.backend == Source::cpu) return {};
      return {Selection{.ops = {Op::copy}, .engines = {Engine::ce}, .loads = {Load::together}}};
    case Test::net:
      return with_verbs(
          context,
          {Selection{.engines = {library}, .memories = {Memory::pinned}, .loads = {Load::alone, Load::together}},
           Selection{
               .ops = {Op::copy}, .engines = {Engine::mpi}, .memories = {Memory::pinned}, .loads = {Load::together}}});
    case Test::collective:
      return {
          Selection{.ops = {Op::all_reduce, Op::all_gather, Op::alltoall}, .scopes = distinct_scopes(context.layout)}};
    default: return {};
  }
}

Defaults compare_defaults(const Context& context, Test test) {
  std::vector<Engine> engines = copy_engines(context.request.backend);
  engines.push_back(library_engine(context.request.backend));
  Selection pairs = writes(engines, {Load::alone});
  pairs.duplex = {0, 1};
  if (test == Test::p2p) return {pairs};
  if (test == Test::host && context.layout.rails() < 2) return {Selection{.engines = engines, .loads = {Load::alone}}};
  if (test == Test::net && context.rails.of(Engine::verbs).count() > 0) {
    const Selection alone{
        .ops = {Op::copy}, .engines = {engines.back()}, .initiators = {Initiator::src}, .loads = {Load::alone}};
    return {by_verbs(context, alone), alone};
  }
  if (test != Test::collective) return {};
  std::vector scopes{Scope::node};
  if (context.layout.racks() > 0) scopes.push_back(Scope::rack);
  return {Selection{.ops = {Op::all_reduce, Op::all_gather, Op::reduce_scatter, Op::alltoall, Op::sendrecv},
                    .scopes = scopes},
          with_registered_buffers(scopes)};
}

/// The wide defaults, and each further value once, with the other axes at their plainest.
Defaults full_defaults(const Context& context, Test test) {
  const std::vector<Engine> copier{copy_engines(context.request.backend).front()};
  const std::vector<Scope> scope{distinct_scopes(context.layout).front()};
  Defaults all = wide_defaults(context, test);
  const auto add = [&](const Defaults& more) { all.insert(all.end(), more.begin(), more.end()); };
  switch (test) {
    case Test::host:
      add({Selection{.loads = {Load::alone}, .duplex = {0, 1}}, Selection{.engines = copier},
           Selection{.engines = copier, .loads = {Load::together}, .duplex = {1}},
           Selection{.engines = copier, .loads = {Load::alone}, .numas = distinct_numas(context)}});
      break;
    case Test::p2p:
      add({Selection{.initiators = {Initiator::src},
                     .routes = all_values<Route>(),
                     .loads = {Load::alone, Load::together},
                     .duplex = {0, 1}},
           writes(copier, {Load::fan_in, Load::fan_out})});
      break;
    case Test::collective:
      add({Selection{.ops = {Op::all_reduce}, .scopes = scope, .dtypes = all_values<DataType>()},
           Selection{.ops = {Op::all_reduce}, .scopes = scope, .redops = all_values<RedOp>()},
           Selection{.ops = {Op::all_reduce, Op::all_gather, Op::reduce_scatter}, .scopes = scope, .in_place = {1}},
           Selection{.ops = {Op::all_reduce}, .scopes = scope, .graph = {1}}, with_registered_buffers(scope)});
      if (context.layout.racks() > 0) add({with_registered_buffers({Scope::rack})});
      break;
    case Test::net:
      return with_verbs(context,
                        {by_verbs(context, {.loads = {Load::alone, Load::together}}),
                         by_verbs(context, {.memories = {Memory::pinned}, .loads = {Load::congested}}), Selection{}});
    case Test::staging: break;
    default: return {Selection{}};
  }
  return all;
}

Defaults suite_defaults(const Context& context, Test test) {
  switch (context.request.suite) {
    case Suite::quick: return quick_defaults(context, test);
    case Suite::compare: return compare_defaults(context, test);
    case Suite::full: return full_defaults(context, test);
    default: return acceptance_defaults(context, test);
  }
}

/// Whether --gpu or --pair speaks of this case.
bool is_placed(const Request& request, const Case& what) {
  if (what.test >= Test::rack) return false;
  return is_pair_case(what) ? !request.pairs.empty() : !request.gpus.empty();
}

/// The test's cases that the selection and one of the defaults admit, in the defaults' order.
std::vector<Case> admitted_cases(const Context& context, Test test, const Defaults& defaults) {
  if (defaults.empty()) return {};
  const Request& request = context.request;
  std::vector<int> numas = context.numas;
  numas.insert(numas.begin(), kNearNuma);
  std::vector<Case> cases = catalogue(test, request.backend, context.threads, numas);
  const bool verbs_wanted = holds(context.only.engines, Engine::verbs) || holds(context.only.routes, Route::loopback) ||
                            std::any_of(context.inventory.nics.begin(), context.inventory.nics.end(),
                                        [](const Nic& nic) { return nic.mtu > 0 || !nic.no_verbs.empty(); });
  std::erase_if(cases, [&](const Case& what) {
    return !is_selected(what, context.only) || (what.engine == Engine::verbs && !verbs_wanted);
  });

  Selection only = context.only;
  const auto placed = [&](const Case& what) { return is_placed(request, what); };
  if (std::any_of(cases.begin(), cases.end(), placed)) {
    // Any load but "alone" brings in other GPUs, so it has to be asked for.
    if (only.loads.empty()) only.loads = {Load::alone};
    std::erase_if(cases, [&](const Case& what) { return !placed(what) || !holds(only.loads, what.load); });
  } else if (request.tests.empty() && !(request.gpus.empty() && request.pairs.empty())) {
    return {};
  }

  std::vector<Case> admitted;
  std::set<Case> seen;
  for (const Selection& entry : defaults) {
    const Selection usual = plain(entry);
    for (const Case& what : cases) {
      if (holds(entry.engines, Engine::verbs) != (what.engine == Engine::verbs)) continue;
      if (is_usual(what, usual, only) && seen.insert(what).second) admitted.push_back(what);
    }
  }
  return admitted;
}

/// Appends the test's wide cases that have a selected value which `cases` lacks.
void add_missing_values(const Context& context, Test test, std::vector<Case>& cases) {
  std::vector<Case> wide = admitted_cases(context, test, wide_defaults(context, test));
  if (holds(context.only.loads, Load::congested)) {
    for (const Case& what : admitted_cases(context, test, {Selection{.memories = {Memory::pinned}}})) {
      if (!holds(wide, what)) wide.push_back(what);
    }
  }
  std::erase_if(wide, [&](const Case& what) { return !adds_a_value(what, cases, context.only); });
  cases.insert(cases.end(), wide.begin(), wide.end());
}

}  // namespace

std::vector<Case> chosen_cases(const Context& context) {
  const std::vector<Test>& named = context.request.tests;
  std::vector<Case> chosen;
  std::vector<Test> outside_suite;
  for (const Test test : all_values<Test>()) {
    if (named.empty() ? test == Test::rack && context.layout.racks() == 0 : !holds(named, test)) continue;
    Defaults defaults = suite_defaults(context, test);
    if (defaults.empty() && named.empty()) {
      outside_suite.push_back(test);
      continue;
    }
    if (defaults.empty()) defaults = wide_defaults(context, test);
    std::vector<Case> cases = admitted_cases(context, test, defaults);
    add_missing_values(context, test, cases);
    chosen.insert(chosen.end(), cases.begin(), cases.end());
  }
  // A test joins the suite, with all its selected cases, where it alone has a selected value.
  const std::vector<Case> in_suite = chosen;
  for (const Test test : outside_suite) {
    const std::vector<Case> cases = admitted_cases(context, test, wide_defaults(context, test));
    const auto adds = [&](const Case& what) { return adds_a_value(what, in_suite, context.only); };
    if (std::any_of(cases.begin(), cases.end(), adds)) chosen.insert(chosen.end(), cases.begin(), cases.end());
  }
  return chosen;
}

bool needs_one_partner(const Context& context, const Case& what) {
  const Request& request = context.request;
  // Beside verbs and NCCL, MPI is only a cross-check.
  if (request.suite == Suite::acceptance && request.tests.empty() && request.only.engines.empty() &&
      request.only.memories.empty() && what.engine == Engine::mpi && request.backend != Source::cpu)
    return true;
  if (request.all_node_pairs || request.suite == Suite::full) return false;
  // One kind of write meets all the partners, which tells a port from its first one.
  const Load load =
      request.only.loads.empty() || holds(request.only.loads, Load::together) ? Load::together : Load::alone;
  const bool meets_all = what.op == Op::copy && what.load == load && what.initiator == Initiator::src && !what.duplex;
  return what.engine == Engine::verbs ? !meets_all : request.suite == Suite::compare && request.tests.empty();
}

}  // namespace fabricvet::plan
