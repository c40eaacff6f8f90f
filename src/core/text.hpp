#pragma once

#include <span>
#include <string>
#include <string_view>

namespace eigenbayes::detail {

std::string lowercase(std::string_view text);

/// A file's text in UTF-8, without its byte-order mark. It is taken for UTF-16 if that mark says
/// so.
std::string to_utf8(std::string bytes);

/// How many of the first bytes are whole characters in UTF-8.
std::size_t valid_utf8_length(std::string_view text);

/// Users' text made fit for a one-line message: shortened, in UTF-8, and without control
/// characters.
std::string excerpt(std::string_view text, std::size_t longest = 60);

/// The candidate that takes the fewest edits to reach from `word`, ignoring case.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates);

/// Whether `word` is like enough to suggest, which even the nearest need not be: the two share two
/// thirds of their letters, or one begins the other. Unlike a count of edits, that forgives letters
/// in the wrong order and a word cut short.
bool is_slip_for(std::string_view typed, std::string_view word);

}  // namespace eigenbayes::detail
