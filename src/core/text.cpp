#include "core/text.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <locale>
#include <numeric>
#include <utility>
#include <vector>

namespace eigenbayes::detail {
namespace {

int edit_distance(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    int diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const int replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string to_utf8(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  std::u16string units(bytes.size() / 2 - 1, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto* pair = reinterpret_cast<const unsigned char*>(&bytes[2 * i + 2]);
    units[i] =
        is_big_endian ? boost::endian::load_big_u16(pair) : boost::endian::load_little_u16(pair);
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

std::size_t valid_utf8_length(std::string_view text) {
  std::mbstate_t state{};
  const auto* first = reinterpret_cast<const char8_t*>(text.data());
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .length(state, first, first + text.size(), text.size());
}

std::string excerpt(std::string_view text, std::size_t longest) {
  std::string shown(text.substr(0, longest));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  for (std::size_t at = 0; (at += valid_utf8_length(shown.substr(at))) < shown.size();)
    shown[at] = '?';
  return text.size() > longest ? shown + "..." : shown;
}

std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string lower = lowercase(word);
  return *std::min_element(candidates.begin(), candidates.end(), [&](auto a, auto b) {
    return edit_distance(lower, a) < edit_distance(lower, b);
  });
}

bool is_slip_for(std::string_view typed, std::string_view word) {
  std::string left = lowercase(typed);
  std::size_t shared = 0;
  for (const char letter : word) {
    if (const std::size_t at = left.find(letter); at != std::string::npos) {
      left.erase(at, 1);
      ++shared;
    }
  }
  return 3 * shared >= 2 * std::max(typed.size(), word.size()) || typed.starts_with(word) ||
         word.starts_with(typed);
}

}  // namespace eigenbayes::detail
