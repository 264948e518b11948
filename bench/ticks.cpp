// Throughput on a synthetic market held in memory: ticks are copied into the pinned ring and computed, and
// their signals are taken on the host. The first `lead` ticks allocate the buffers, and are not timed.
// With `memory`, it also tells how much of the back end's memory the first run took, buffers and all.
#include <unistd.h>

#include <array>
#include <fstream>

#include "bench/harness.hpp"
#include "bench/memory_source.hpp"
#include "replay/synth.hpp"

namespace tapewarp::bench {
namespace {

class SignalDigest final : public Sink {
 public:
  explicit SignalDigest(const Plan& plan) : plan_(plan) {}

  std::shared_ptr<const Demand> demand() override { return nullptr; }
  void write(const Results& results) override {
    if (is_capped(results))
      throw Error("a symbol passes max_steps or max_keys, and its values are undefined");
    digest += digest_of(plan_, results);
  }
  void finish(bool /*complete*/) override {}

  std::uint64_t digest = 0;

 private:
  const Plan& plan_;
};

double bytes_in_use(BackendChoice backend) {
  double bytes = 0;
  if (backend == BackendChoice::cpu) {
    std::ifstream("/proc/self/statm") >> bytes >> bytes;
    return bytes * static_cast<double>(sysconf(_SC_PAGESIZE));
  }
  // NOLINTNEXTLINE(cert-env33-c)
  std::FILE* cards = popen("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits", "r");
  if (cards == nullptr) throw Error("cannot run nvidia-smi");
  for (std::array<char, 64> line{}; std::fgets(line.data(), line.size(), cards) != nullptr;)
    bytes += std::stod(line.data()) * (1 << 20);
  if (pclose(cards) != 0) throw Error("nvidia-smi has failed");
  return bytes;
}

void benchmark(std::span<char*> words) {
  const Arguments arguments(words, {{"ticks", "1e8"},
                                    {"lead", "6e6"},
                                    {"symbols", "1e4"},
                                    {"skew", "0.72"},
                                    {"rate", "1e6"},
                                    {"runs", "5"},
                                    {"memory", "0"}});
  const Plan& plan = arguments.config.plan;
  const std::size_t lead = arguments.get("lead");
  const std::size_t timed = arguments.get("ticks");
  const SynthOptions market{.symbols = arguments.get<std::uint32_t>("symbols"),
                            .ticks = lead + timed,
                            .rate = arguments.get<double>("rate"),
                            .skew = arguments.get<double>("skew")};
  SymbolTable symbols;
  ReadContext context;
  const EventBuffer ticks(market.ticks);
  const auto synth = open_synth(market, symbols, context);
  for (std::size_t made = 0; made < market.ticks;) made += synth->read(ticks.span().from(made));

  arguments.on_each_backend([&](const PipelineOptions& options) {
    const unsigned copiers = copiers_for(options);
    std::vector<double> rates;
    const bool tells_memory = arguments.get("memory") != 0;
    const double bytes_before = tells_memory ? bytes_in_use(options.backend) : 0;
    std::string memory;
    for (std::uint64_t digest = 0;;) {
      Pipeline pipeline(plan, symbols, options);
      SignalDigest sink(plan);
      MemorySource first(ticks.span().first(lead), copiers);
      MemorySource rest(ticks.span().from(lead), copiers);
      pipeline.feed(first, {&sink}, context.stop);
      const Nanos start = steady_now();
      pipeline.run(rest, {&sink}, context.stop);
      rates.push_back(1e3 * static_cast<double>(timed) / static_cast<double>(steady_now() - start));
      if (rates.size() > 1 && sink.digest != digest) throw Error("two runs gave different signals");
      digest = sink.digest;
      if (tells_memory && memory.empty())
        memory = fmt::format(", {:.0f} bytes", bytes_in_use(options.backend) - bytes_before);
      if (rates.size() < arguments.get("runs")) continue;
      fmt::print("{}: {:.1f} M ticks/s (median of {}, {:.1f} to {:.1f}), {} signals{}, digest {:016x}\n",
                 pipeline.backend_name(), percentile(rates, 0.5), rates.size(), percentile(rates, 0),
                 percentile(rates, 1), pipeline.counts().signals.load(), memory, digest);
      return digest;
    }
  });
}

}  // namespace
}  // namespace tapewarp::bench

int main(int argc, char** argv) {
  return tapewarp::bench::run_main(argc, argv, tapewarp::bench::benchmark);
}
