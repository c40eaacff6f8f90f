#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace eigenbayes::detail {

/// A token of Gmsh's .geo language. Each character of an operator is a symbol of its own.
struct GeoToken {
  enum class Kind { word, string, number, symbol, end };

  Kind kind = Kind::end;
  std::string_view text;  ///< as written, with a string's quotes
  int line = 0;
  bool follows_space = false;

  std::string_view unquoted() const { return text.substr(1, text.size() - 2); }
};

/// The tokens up to and with a semicolon. Loops and conditions have none, so they join the next.
class GeoStatement {
 public:
  std::vector<GeoToken> tokens;

  int size() const { return static_cast<int>(tokens.size()); }
  /// An `end` token outside the statement, so that patterns need not count.
  const GeoToken& operator[](int i) const;
  /// The position of the bracket that closes the one at `open`, or size().
  int closing(int open) const;
  /// Whether the name that ends at `last` is a command, as in `Save "mesh.msh"`, and no variable.
  bool takes_text(int last) const;
  /// Whether `.name` at `i` is an option that is given a value.
  bool sets_option(int i) const;
};

class GeoLexer {
 public:
  /// `source` names the script in messages. The text must outlive the tokens.
  GeoLexer(std::string_view text, std::string source) : text_(text), source_(std::move(source)) {}

  /// False at the end.
  bool read(GeoStatement& statement);

 private:
  char peek(std::size_t ahead = 0) const;
  void advance_to(std::size_t position);
  bool skip_space();
  std::size_t end_of_number() const;
  std::size_t end_of_string() const;

  std::string_view text_;
  std::string source_;
  std::size_t at_ = 0;
  int line_ = 1;
};

/// An expression of the language whose value is this text.
std::string geo_string(std::string_view text);

}  // namespace eigenbayes::detail
