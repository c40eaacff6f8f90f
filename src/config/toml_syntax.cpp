#include "config/toml_syntax.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t longest_description = 200;

std::string_view line_of(std::string_view text, std::size_t number) {
  std::string_view line;
  for (std::size_t k = 0; k < number; ++k) line = take_line(text);
  return line;
}

std::string_view advice_for(std::string_view line) {
  if (line.ends_with('\r')) return "Save the file with LF or CRLF line ends.";
  line = line.substr(0, line.find('#'));
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (has("\\")) return "A backslash begins an escape, so write paths with forward slashes.";
  if (has("\u00A0") || has("\u202F")) return "Replace the line's no-break spaces by plain ones.";
  if (has("\u201C") || has("\u201D") || has("\u2018") || has("\u2019"))
    return "Replace the line's curly quotes by straight ones.";
  if (has("\u2212") || has("\u2013")) return "Type the minus sign as a plain hyphen.";
  return "Text and expressions need quotes, and numbers a decimal point with digits on both sides.";
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::filesystem::path& file) {
  if (const std::size_t valid = valid_utf8_length(text); valid < text.size()) {
    refuse(
        "{}:{}: the byte 0x{:02X} is not UTF-8, so the file has another encoding, such as "
        "Windows-1252 or UTF-16. Save it as UTF-8.",
        file.string(), std::ranges::count(text.substr(0, valid), '\n') + 1,
        static_cast<unsigned char>(text[valid]));
  }
  try {
    return toml::parse(text, file.string());
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    const std::string_view line = line_of(text, number);
    refuse("{}:{}: `{}` is not valid TOML: {}. {}", file.string(), number,
           excerpt(trimmed(line.substr(0, line.find_first_of("\r\n")))),
           excerpt(error.description(), longest_description), advice_for(line));
  }
}

}  // namespace eigenbayes::detail
