#include "plan/catalogue.hpp"

#include <set>

#include "model/collective.hpp"
#include "plan/axes.hpp"
#include "plan/plan.hpp"

namespace fabricvet::plan {
namespace {

/// A test's cases are the union of these products.
using Products = std::vector<Selection>;

std::vector<Engine> raw_engines(Source backend) {
  std::vector<Engine> engines = copy_engines(backend);
  if (backend != Source::cpu) engines.push_back(Engine::tma);
  return engines;
}

Products staging_products(Source backend, const std::vector<int>& threads, const std::vector<int>& numas) {
  Products products;
  const auto transfers = [&](const std::vector<Memory>& memories, const std::vector<int>& counts) {
    products.push_back({.ops = {Op::h2d, Op::d2h},
                        .engines = {Engine::ce},
                        .memories = memories,
                        .loads = {Load::alone},
                        .threads = counts,
                        .numas = numas});
  };
  const auto on_host = [&](const std::vector<Op>& ops, const std::vector<int>& counts) {
    products.push_back({.ops = ops,
                        .engines = {Engine::cpu},
                        .memories = {Memory::pageable},
                        .loads = {Load::alone},
                        .threads = counts,
                        .numas = numas});
  };
  if (backend != Source::cpu) {
    transfers({Memory::pinned, Memory::write_combined, Memory::pageable, Memory::registered}, {});
    transfers({Memory::staged}, threads);
    on_host({Op::pin, Op::unpin}, {});
  }
  on_host({Op::memcpy}, threads);
  on_host({Op::memmove, Op::first_touch}, {});
  return products;
}

Products p2p_products(Source backend) {
  Products products;
  const auto add = [&](Selection way) {
    way.ops = {Op::copy};
    way.loads = {Load::alone, Load::together, Load::fan_in, Load::fan_out};
    products.push_back(way);
    way.loads = {Load::alone};
    way.duplex = {1};
    products.push_back(way);
  };
  add({.engines = raw_engines(backend), .initiators = {Initiator::src, Initiator::dst}, .routes = {Route::direct}});
  if (backend != Source::cpu) add({.engines = {Engine::ce}, .initiators = {Initiator::src}, .routes = {Route::staged}});
  add({.engines = {library_engine(backend)}});
  return products;
}

Products latency_products(Source backend) {
  const std::vector<Engine> copiers = copy_engines(backend);
  const std::vector<Engine> loader{copiers.back()};
  const bool has_gpu = backend != Source::cpu;
  Products products;
  const auto on_one = [&](const std::vector<Op>& ops, const std::vector<Engine>& engines, Memory memory) {
    products.push_back({.ops = ops, .engines = engines, .memories = {memory}, .loads = {Load::alone}});
  };
  const auto on_two = [&](Op op, const std::vector<Engine>& engines, Initiator initiator) {
    products.push_back({.ops = {op},
                        .engines = engines,
                        .initiators = {initiator},
                        .routes = {Route::direct},
                        .loads = {Load::alone, Load::together}});
  };
  if (has_gpu) on_one({Op::launch}, loader, Memory::none);
  on_one({Op::copy}, copiers, Memory::none);
  if (has_gpu) on_one({Op::h2d, Op::d2h}, copiers, Memory::pinned);
  on_two(Op::copy, copiers, Initiator::src);
  on_one({Op::chase}, loader, Memory::none);
  if (has_gpu) on_one({Op::chase}, loader, Memory::pinned);
  on_two(Op::chase, loader, Initiator::dst);
  return products;
}

Products rack_products(Source backend) {
  if (backend == Source::cpu) return {};
  return {Selection{.ops = {Op::copy},
                    .engines = copy_engines(backend),
                    .initiators = {Initiator::src, Initiator::dst},
                    .routes = {Route::direct},
                    .loads = {Load::alone, Load::together}},
          Selection{.ops = {Op::copy}, .engines = {Engine::nccl}, .loads = {Load::together}}};
}

/// The steps of the ladder, each of which adds parts to the one before.
Products verbs_products(Source backend) {
  Selection way{.ops = {Op::copy},
                .engines = {Engine::verbs},
                .initiators = {Initiator::src},
                .routes = {Route::loopback},
                .memories = {Memory::pinned, Memory::device},
                .loads = {Load::alone}};
  if (backend == Source::cpu) way.memories.pop_back();
  Products products{way};
  way.routes = {Route::direct};
  way.initiators.push_back(Initiator::dst);
  way.loads.push_back(Load::together);
  way.duplex = {0, 1};
  products.push_back(way);
  way.ops = {Op::pingpong};
  way.loads = {Load::alone};
  way.duplex = {};
  products.push_back(way);
  way.initiators = {Initiator::src};
  way.memories = {Memory::pinned};
  way.loads = {Load::congested};
  products.push_back(way);
  return products;
}

Products net_products(Source backend) {
  Products products = verbs_products(backend);
  const auto add = [&](Op op, const std::vector<Load>& loads) {
    products.push_back({.ops = {op}, .engines = {library_engine(backend)}, .loads = loads});
    if (backend == Source::cpu) return;
    products.push_back(
        {.ops = {op}, .engines = {Engine::mpi}, .memories = {Memory::pinned, Memory::device}, .loads = loads});
  };
  add(Op::copy, {Load::together, Load::alone});
  add(Op::pingpong, {Load::alone});
  products.push_back({.ops = {Op::pingpong},
                      .engines = {Engine::mpi},
                      .memories = {backend == Source::cpu ? Memory::none : Memory::pinned},
                      .loads = {Load::congested}});
  return products;
}

Products collective_products(Source backend) {
  Products products;
  for (const Scope scope : all_values<Scope>()) {
    for (const Op op : all_values<Op>()) {
      if (!is_collective(op) || (scope == Scope::rack && backend == Source::cpu)) continue;
      Selection values{
          .ops = {op}, .engines = {library_engine(backend)}, .scopes = {scope}, .in_place = {0, 1}, .graph = {0, 1}};
      if (backend != Source::cpu) values.buffers = {Buffers::plain, Buffers::registered, Buffers::symmetric};
      if (is_reduction(op)) {
        values.dtypes = all_values<DataType>();
        values.redops = all_values<RedOp>();
      }
      products.push_back(values);
    }
  }
  return products;
}

Products products_of(Test test, Source backend, const std::vector<int>& threads, const std::vector<int>& numas) {
  switch (test) {
    case Test::host:
      return {Selection{.ops = {Op::h2d, Op::d2h},
                        .engines = raw_engines(backend),
                        .memories = {Memory::pinned},
                        .loads = {Load::alone, Load::together, Load::pair},
                        .duplex = {0, 1},
                        .numas = numas}};
    case Test::staging: return staging_products(backend, threads, numas);
    case Test::local: return {Selection{.ops = {Op::copy}, .engines = raw_engines(backend), .loads = {Load::alone}}};
    case Test::p2p: return p2p_products(backend);
    case Test::latency: return latency_products(backend);
    case Test::rack: return rack_products(backend);
    case Test::net: return net_products(backend);
    case Test::collective: return collective_products(backend);
  }
  return {};
}

template <class Value>
std::vector<std::string> spelled(const std::set<Value>& values, std::string_view option) {
  std::vector<std::string> names;
  if constexpr (Named<Value>) {
    if (option == "buffers" && values.size() > 1) names.emplace_back("plain");
    for (const Value value : values) {
      if (!name_of(value).empty()) names.emplace_back(name_of(value));
    }
  } else if (values.size() > 1) {
    if (option == "numa") return {"near", "each", "N"};
    return option == "threads" ? std::vector<std::string>{"N"} : std::vector<std::string>{"0", "1"};
  }
  return names;
}

}  // namespace

std::vector<Case> catalogue(Test test, Source backend, const std::vector<int>& threads, const std::vector<int>& numas) {
  std::vector<Case> cases;
  for (const Selection& values : products_of(test, backend, threads, numas)) {
    for (const Case& what : product(test, values)) cases.push_back(what);
  }
  return cases;
}

std::vector<AxisValues> axes_of(Test test) {
  std::vector<Case> cases;
  for (const Source backend : {Source::cuda, Source::cpu}) {
    for (const Case& what : catalogue(test, backend, {1}, {kNearNuma, 0})) cases.push_back(what);
  }
  std::vector<AxisValues> axes;
  each_axis([&](const char* option, auto, auto member) {
    std::set<std::remove_cvref_t<decltype(Case{}.*member)>> values;
    for (const Case& what : cases) values.insert(what.*member);
    if (auto names = spelled(values, option); !names.empty()) axes.push_back({option, std::move(names)});
  });
  return axes;
}

std::vector<Engine> copy_engines(Source backend) {
  if (backend == Source::cpu) return {Engine::cpu};
  return {Engine::ce, Engine::sm};
}

Engine library_engine(Source backend) { return backend == Source::cpu ? Engine::mpi : Engine::nccl; }

}  // namespace fabricvet::plan
