"""The fixed text of an exported C++ header."""

from string import Template

HEADER = Template("""\
// Written by mvaflow $version. C++11, with no dependency; the functions are thread-safe.
//
//   double value = $namespace::$main(x$example);
//
// x is an array, vector or braced list of the features, in the order of feature_names; NaN is missing.$folds
$definitions#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#if (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "This model marks missing values by NaN. Compile it without -ffast-math, or add -fno-finite-math-only."
#endif

namespace $namespace {
namespace {

constexpr std::size_t n_features = $n_features;
constexpr const char* feature_names[] = {
$names
};
$working_points$codes
namespace detail {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
using Features = std::array<double, n_features>;

// An entry of a braced list, which may mix int, float and double.
struct Number {
  double value;
  template <class T, class = decltype(static_cast<double>(std::declval<T>()))>
  Number(const T& x) : value(static_cast<double>(x)) {}
  explicit operator double() const { return value; }
};

// The length of x, where its type tells.
template <class T> auto length(const T& x, int) -> decltype(x.size()) { return x.size(); }
template <class T, std::size_t N> std::size_t length(const T (&)[N], int) { return N; }
template <class T> std::size_t length(const T&, long) { return n_features; }

template <class T> double element(const T& x, std::size_t i) { return static_cast<double>(x[i]); }
template <class T> double element(const std::initializer_list<T>& x, std::size_t i) {
  return static_cast<double>(x.begin()[i]);
}

template <class T> Features features(const T& x) {
  if (static_cast<std::size_t>(length(x, 0)) != n_features)
    throw std::invalid_argument("$namespace takes $n_features features");
  Features copy;
  for (std::size_t i = 0; i < n_features; ++i) copy[i] = element(x, i);
  return copy;
}

$constants

$functions

}  // namespace detail

$outputs

}  // namespace
}  // namespace $namespace
""")

WORKING_POINTS = Template("""
// An event passes if its score is above the cut.
namespace working_points {
$cuts}  // namespace working_points
""")

CODES = Template("""
// What to pass for a categorical feature: code(feature, value).
struct Level { const char* feature; const char* value; double code; };
constexpr Level levels[] = {
$levels
};

namespace detail {
// Without spare spaces and capitals A to Z, with one spelling for each integer, and empty if missing.
inline std::string level_name(const char* c) {
  std::string text;
  for (bool gap = false; *c; ++c) {
    const bool is_space = std::strchr(" \\t\\r\\n", *c) != nullptr;
    if (!is_space && gap && !text.empty()) text += ' ';
    if (!is_space) text += *c >= 'A' && *c <= 'Z' ? static_cast<char>(*c - 'A' + 'a') : *c;
    gap = is_space;
  }
  if (text.empty() || text == "na" || text == "nan" || text == "-nan") return "";
  if (text == "true" || text == "false") return text == "true" ? "1" : "0";
  const std::size_t first = text[0] == '+' || text[0] == '-';
  const std::size_t end = std::min(text.find_first_not_of("0123456789", first), text.size());
  const bool ends_whole =
      end == text.size() || (text[end] == '.' && text.find_first_not_of('0', end + 1) == std::string::npos);
  if (end == first || !ends_whole) return text;
  const std::size_t start = text.find_first_not_of('0', first);
  return start >= end ? "0" : (text[0] == '-' ? "-" : "") + text.substr(start, end - start);
}
}  // namespace detail

// NaN for a missing value, and 0.5 for an unseen one.
inline double code(const char* feature, const char* value) {
  static const std::map<std::string, std::map<std::string, double>> features = [] {
    std::map<std::string, std::map<std::string, double>> all;
    for (const Level& level : levels) all[level.feature][detail::level_name(level.value)] = level.code;
    return all;
  }();
  const auto codes = features.find(feature);
  if (codes == features.end()) throw std::invalid_argument("there is no such categorical feature");
  const std::string name = detail::level_name(value);
  const auto found = codes->second.find(name);
  if (found != codes->second.end()) return found->second;
  return name.empty() ? std::numeric_limits<double>::quiet_NaN() : 0.5;
}
""")

OUTPUT = Template("""\
template <class T = std::initializer_list<detail::Number>$integer>
$kind $output(const T& x$parameter) {
  const detail::Features row = detail::features(x);
$body
}""")

TREES = Template("""\
double $$[1] = {0};
for (int node : $roots) {
  while ($feature[node] >= 0) {
    const double value = $x[$feature[node]];
    node = $left[node] + !((value <= $threshold[node]) | ((value != value) & $missing_left[node]));
  }
  $$[0] += $value[node];
}""")

FOLD = Template("""\
std::uint64_t hash = 0, coarse = 0;
for (std::size_t i = 0; i < $n_known; ++i) {
  const float value = static_cast<float>($x[i]);
  std::uint32_t word = value == 0 ? 0 : 0x7FC00000;
  if (value < 0 || value > 0) std::memcpy(&word, &value, sizeof word);
  hash += $factors[i] * ((word + (1u << $noisy) / 2) >> $noisy);
  coarse += $factors[i] * ((word + (1u << $ignored) / 2) >> $ignored);
}$by_entry
const std::uint64_t* found = std::lower_bound($hashes, $hashes + $last, hash);
const int fold = *found == hash ? $folds[found - $hashes] : static_cast<int>((coarse >> 32) % $n_folds);
double $$[1] = {static_cast<double>(fold)};""")
"""`recognition.choose_folds`."""

BY_ENTRY = Template("""
if (std::binary_search($shared, $shared + $n_shared, hash)) {
  hash += (entry + 1) * ${factor}u;
  coarse += (entry + 1) * ${factor}u;
}""")
