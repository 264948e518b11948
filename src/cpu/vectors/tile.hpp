#pragma once

// Builds on the `Vector` and the few functions that avx2.cpp and avx512.cpp define.
namespace tapewarp::cpu {
namespace {

inline constexpr int lanes = sizeof(Vector) / sizeof(double);

inline Vector load(const double* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

inline void store(double* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

inline Vector abs(Vector x) {
  using Bits = decltype(x < Vector{});
  return reinterpret_cast<Vector>(reinterpret_cast<Bits>(x) & std::numeric_limits<std::int64_t>::max());
}

inline Vector divide_exactly(Vector a, Vector b) {
  return a / fma(b, Vector{}, b);  // an infinite `b` becomes a NaN
}

inline constexpr int block_vectors = 8;
inline constexpr int block_rows = block_vectors * lanes;

/// Consecutive rows of one column: enough to hide the latency of a map, and few enough for the registers.
struct Block {
  Vector at[block_vectors];
};

template <class Visit>
void each_vector(const Visit& visit) {
#pragma GCC unroll 8
  for (int i = 0; i < block_vectors; ++i) visit(i);
}

inline int whole_vectors(int rows) {
  return (rows + lanes - 1) & -lanes;
}

/// How far into a vector of the chunk's own columns a segment starts. A store that straddles two costs
/// double.
inline int misalignment(const Segment& segment) {
  return static_cast<int>(segment.first % lanes);
}

/// `lanes` rows of a column for each lane, turned so that a row is one vector.
class Tile {
 public:
  Vector rows[lanes];

  void read(const double* const* columns, int first) {
    for (int i = 0; i < lanes; ++i) rows[i] = load(columns[i] + first);
    transpose();
  }

  /// Leaves out the rows before 0, and from `end` on.
  void write(double* const* columns, int first, int end) const {
    Tile turned = *this;
    turned.transpose();
    if (first >= 0 && first + lanes <= end) {
      for (int i = 0; i < lanes; ++i) store(columns[i] + first, turned.rows[i]);
    } else {
      for (int i = 0; i < lanes; ++i)
        store_between(columns[i] + first, turned.rows[i], std::max(0, -first), std::min(lanes, end - first));
    }
  }

  /// Gives zeros from row `end` on.
  void read(const double* const* columns, int first, int end) {
    if (first + lanes <= end) return read(columns, first);
    for (int i = 0; i < lanes; ++i) rows[i] = load_first(columns[i] + first, end - first);
    transpose();
  }

 private:
  template <int step, int... k>
  static void exchange(Vector& x, Vector& y, std::integer_sequence<int, k...>) {
    const Vector low = __builtin_shufflevector(x, y, ((k & step) != 0 ? lanes + k - step : k)...);
    y = __builtin_shufflevector(x, y, ((k & step) != 0 ? lanes + k : k + step)...);
    x = low;
  }

  template <int step = 1>
  void transpose() {
    for (int i = 0; i < lanes; ++i) {
      if ((i & step) == 0) exchange<step>(rows[i], rows[i | step], std::make_integer_sequence<int, lanes>{});
    }
    if constexpr (2 * step < lanes) transpose<2 * step>();
  }
};

}  // namespace
}  // namespace tapewarp::cpu
