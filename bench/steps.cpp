// The time of one step of the first frame: from a bar for each symbol in the pinned ring, as `trades`
// trades, to all of its values on the host. A step begins when the one before it is done. The first `lead`
// steps fill the windows, and are not timed.
#include "bench/stepper.hpp"

namespace tapewarp::bench {
namespace {

void benchmark(std::span<char*> words) {
  Arguments arguments(words, {{"symbols", "4096"}, {"trades", "1"}, {"steps", "1000"}, {"lead", "300"}});
  const auto count = arguments.get<std::uint32_t>("symbols");
  SymbolTable symbols;
  for (std::uint32_t i = 0; i < count; ++i) symbols.intern(fmt::format("S{}", i * 7919 % count));

  // The configuration's attributes go round the symbols.
  Attributes& attributes = arguments.config.plan.attributes;
  attributes.symbols.clear();
  for (SymbolId id = 0; id < symbols.size(); ++id) attributes.symbols.emplace_back(symbols.name(id));
  for (Attributes::Column& column : attributes.columns) {
    const std::vector<double> given = std::exchange(column.values, {});
    for (SymbolId id = 0; id < symbols.size(); ++id) column.values.push_back(given.at(id % given.size()));
  }

  const std::uint32_t traded = symbols.size();
  arguments.on_each_backend([&](const PipelineOptions& options) {
    Pipeline pipeline(arguments.config.plan, symbols, options);
    Stepper stepper(arguments, traded);
    std::atomic<bool> stop{false};
    pipeline.feed(stepper, {&stepper}, stop);
    fmt::print("{}: p50 {:.0f} us, p99 {:.0f} us a step of {} symbols, digest {:016x}\n",
               pipeline.backend_name(), percentile(stepper.micros, 0.5), percentile(stepper.micros, 0.99),
               traded, stepper.digest);
    return stepper.digest;
  });
}

}  // namespace
}  // namespace tapewarp::bench

int main(int argc, char** argv) {
  return tapewarp::bench::run_main(argc, argv, tapewarp::bench::benchmark);
}
