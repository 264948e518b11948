#include "engine/risk/saved_covariance.hpp"

#include <unordered_set>

#include "ops/covariance.hpp"

namespace tapewarp {
namespace {

template <class T>
std::vector<T> take_items(PackedReader& reader, std::size_t count) {
  // The bytes are taken first, so that a damaged count allocates nothing.
  const std::string_view bytes = reader.bytes(count * sizeof(T));
  std::vector<T> items(count);
  bytes.copy(reinterpret_cast<char*>(items.data()), bytes.size());
  return items;
}

}  // namespace

void put_covariance(std::string& out, const SavedCovariance& covariance) {
  put_number(out, covariance.key);
  put_number(out, covariance.time);
  put_number(out, covariance.symbols.size());
  for (const std::string& symbol : covariance.symbols) put_text(out, symbol);
  put_array(out, covariance.returns.data(), covariance.returns.size());
  put_array(out, covariance.decayed_steps.data(), covariance.decayed_steps.size());
  put_array(out, covariance.sums.data(), covariance.sums.size());
}

SavedCovariance take_covariance(PackedReader& reader) {
  SavedCovariance covariance{.key = reader.number(), .time = static_cast<Nanos>(reader.number())};
  const std::size_t count = reader.count();
  for (std::unordered_set<std::string_view> seen; seen.size() < count;) {
    const auto [symbol, is_new] = seen.insert(reader.text());
    if (!is_new) reader.fail();
    covariance.symbols.emplace_back(*symbol);
  }
  covariance.returns = take_items<std::uint64_t>(reader, count);
  covariance.decayed_steps = take_items<double>(reader, count);
  covariance.sums = take_items<double>(reader, ops::triangle(count));
  return covariance;
}

}  // namespace tapewarp
