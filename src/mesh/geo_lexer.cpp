#include "mesh/geo_lexer.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

using Kind = GeoToken::Kind;

/// Gmsh reads the rest of a longer string as commands.
constexpr std::size_t longest_string = 1023;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

}  // namespace

const GeoToken& GeoStatement::operator[](int i) const {
  static const GeoToken end;
  return i >= 0 && i < size() ? tokens[i] : end;
}

int GeoStatement::closing(int open) const {
  int depth = 0;
  for (int i = open; i < size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (text == "(" || text == "[" || text == "{") ++depth;
    if (text == ")" || text == "]" || text == "}") --depth;
    if (depth <= 0) return i;
  }
  return size();
}

bool GeoStatement::takes_text(int last) const {
  const std::string_view before = (*this)[last - 1].text;
  if (before == "For" || before == "Macro" || before == "Function") return false;
  return (*this)[last + 1].kind == Kind::string || (*this)[last + 1].kind == Kind::word;
}

bool GeoStatement::sets_option(int i) const {
  return (*this)[i - 1].text == "." && (*this)[i + 1].text == "=" && (*this)[i + 2].text != "=";
}

char GeoLexer::peek(std::size_t ahead) const {
  return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
}

void GeoLexer::advance_to(std::size_t position) {
  for (; at_ < std::min(position, text_.size()); ++at_) {
    if (peek() == '\n' || (peek() == '\r' && peek(1) != '\n')) ++line_;
  }
}

bool GeoLexer::skip_space() {
  for (const std::size_t first = at_;;) {
    if (std::string_view(" \t\n\r\f").find(peek()) != std::string_view::npos) {
      advance_to(at_ + 1);
    } else if (peek() == '/' && peek(1) == '/') {
      advance_to(text_.find('\n', at_));
    } else if (peek() == '/' && peek(1) == '*') {
      const std::size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos)
        refuse("{}:{}: this comment never ends. Close it with */.", source_, line_);
      advance_to(end + 2);
    } else {
      return at_ > first;
    }
  }
}

std::size_t GeoLexer::end_of_number() const {
  std::size_t length = 0;
  while (is_digit(peek(length)) || peek(length) == '.') ++length;
  if (peek(length) != 'e' && peek(length) != 'E') return at_ + length;
  std::size_t exponent = length + (peek(length + 1) == '+' || peek(length + 1) == '-' ? 2 : 1);
  while (is_digit(peek(exponent))) length = ++exponent;
  return at_ + length;
}

std::size_t GeoLexer::end_of_string() const {
  const std::size_t end = text_.find_first_of(std::string{peek(), '\0'}, at_ + 1);
  if (end == std::string_view::npos || text_[end] == '\0' || end - at_ - 1 > longest_string) {
    refuse("{}:{}: this string does not end within {} characters. Close its quote.", source_, line_,
           longest_string);
  }
  return end + 1;
}

bool GeoLexer::read(GeoStatement& statement) {
  statement.tokens.clear();
  while (statement[statement.size() - 1].text != ";") {
    GeoToken token{.kind = Kind::symbol, .follows_space = skip_space()};
    if (at_ == text_.size()) break;
    token.line = line_;
    std::size_t end = at_ + 1;
    if (peek() == '\0') {
      refuse("{}:{}: this is not the text of a Gmsh script. Save the drawing as plain UTF-8.",
             source_, line_);
    } else if (peek() == '"' || peek() == '\'') {
      token.kind = Kind::string;
      end = end_of_string();
    } else if (is_digit(peek())) {
      token.kind = Kind::number;
      end = end_of_number();
    } else if (is_letter(peek())) {
      token.kind = Kind::word;
      while (is_letter(peek(end - at_)) || is_digit(peek(end - at_))) ++end;
    }
    token.text = text_.substr(at_, end - at_);
    advance_to(end);
    statement.tokens.push_back(token);
  }
  return statement.size() > 0;
}

// The language has no escapes, but either kind of quote can hold the other.
std::string geo_string(std::string_view text) {
  const std::size_t quote = text.find('"');
  if (quote == std::string_view::npos) return fmt::format("\"{}\"", text);
  return fmt::format("StrCat(\"{}\", '\"', {})", text.substr(0, quote),
                     geo_string(text.substr(quote + 1)));
}

}  // namespace eigenbayes::detail
