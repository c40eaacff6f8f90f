#include "mesh/staged_drawing.hpp"

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "mesh/file_formats.hpp"
#include "mesh/geo_side_effects.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

/// Stands for ".." in a staged name, which must not lead out of the scratch folder.
constexpr std::string_view parent_mark = "@up@";

/// Stands for a statement that is left out. A blank would join what precedes it to what follows.
constexpr const char* no_operation = " eigenbayes_left_out = 0;";

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Whether Gmsh takes the file for a mesh or a view by its first line.
bool has_data_header(const fs::path& file) {
  std::string header(16, '\0');
  std::ifstream(file, std::ios::binary).read(header.data(), std::ssize(header));
  return std::ranges::any_of(
      std::array{"$MeshFormat", "$Comments", "$NO", "$ELM", "$PostFormat", "$View"},
      [&](const char* start) { return header.starts_with(start); });
}

}  // namespace

/// Writes the copy of one script.
class StagedDrawing::Copier {
 public:
  Copier(StagedDrawing& owner, const fs::path& script)
      : owner_(owner),
        script_(script),
        source_((canonical(script.parent_path()) / script.filename()).string()),
        folder_((canonical(script.parent_path()) / "").string()) {}

  std::string copy() && {
    const std::string text = read_file(script_);
    for (GeoLexer lexer(text, source_); lexer.read(statement_);) {
      std::optional<SkippedOutput> output;
      if (!owner_.options_.trusted) {
        refuse_side_effects(statement_, source_);
        output = cut_off_output();
      }
      for (int i = 0; i < statement_.size();) {
        move_to(statement_[i]);
        copy_ += translate(i);
      }
      if (!output) continue;
      copy_ += no_operation;
      owner_.skipped_.push_back(std::move(*output));
    }
    return std::move(copy_) + "\n";
  }

 private:
  /// The name of the file that the tokens from `first` up to `end` give, if they are one string.
  std::optional<std::string> plain_name(int first, int end) const {
    if (statement_[first].kind != GeoToken::Kind::string || first + 1 != end) return std::nullopt;
    return fs::path(statement_[first].unquoted()).filename().string();
  }

  std::optional<SkippedOutput> cut_off_output() {
    const std::optional<int> first = find_output(statement_);
    if (!first) return std::nullopt;
    const GeoToken& command = statement_[*first];
    SkippedOutput output{fmt::format("{}:{}", source_, command.line), std::string(command.text),
                         plain_name(end() - 1, end())};
    statement_.tokens.resize(*first);
    return output;
  }

  /// A file that the drawing has not been let write would be missing, or stale.
  void refuse_reading_back(int first, int end) const {
    const std::optional<std::string> name = plain_name(first, end);
    for (const SkippedOutput& output : owner_.skipped_) {
      if (output.command == "CreateDir" || (name && output.name && name != output.name)) continue;
      refuse_side_effect(output.place,
                         fmt::format("{} writes a file that {}:{} may read back", output.command,
                                     script_.filename().string(), statement_[first].line));
    }
  }

  void move_to(const GeoToken& token) {
    if (token.follows_space && token.line == line_) copy_ += ' ';
    for (; line_ < token.line; ++line_) copy_ += '\n';
  }

  /// The position of the semicolon.
  int end() const { return statement_.size() - (statement_.tokens.back().text == ";" ? 1 : 0); }

  /// The tokens from `i` up to `end`, on one line. Moves `i` there.
  std::string expression(int& i, int end) {
    std::string text;
    while (i < end) {
      if (statement_[i].follows_space) text += ' ';
      text += translate(i);
    }
    return text;
  }

  /// The same for a file's name, which is meant from the original's folder.
  std::string absolute_name(int& i, int end) {
    return fmt::format(R"(StrChoice(StrCmp(StrSub({0}, 0, 1), "/"), StrCat({1}, {0}), {0}))",
                       expression(i, end), geo_string(folder_));
  }

  std::string script_name(int& i, bool is_merged) {
    if (owner_.options_.trusted) return absolute_name(i, end());
    refuse_reading_back(i, end());
    if (!plain_name(i, end())) {
      return fmt::format(R"(StrCat({}, StrReplace({}, "..", "{}")))",
                         geo_string(owner_.mirror(is_merged)), absolute_name(i, end()),
                         parent_mark);
    }
    const GeoToken& name = statement_[i++];
    const Reference file{is_merged, fs::path(folder_) / name.unquoted()};
    owner_.stage(file, fmt::format("{}:{}", source_, name.line));
    return geo_string(owner_.staged_name(file));
  }

  /// Whether the statement from `i` on is left out.
  bool is_omitted(int i) const {
    const std::string_view word = statement_[i].text;
    const std::string_view option = statement_.sets_option(i + 2) ? statement_[i + 2].text : "";
    if (word == "General") return is_any_of(option, {"Verbosity", "Terminal", "AbortOnError"});
    if (word == "PartitionMesh") return statement_[i + 1].text != "=" && i + 1 < end();
    if (!owner_.options_.default_algorithms) return false;
    return (word == "OptimizeMesh" && statement_.takes_text(i)) ||
           (word == "Mesh" && is_any_of(option, {"OptimizeNetgen", "Algorithm", "Algorithm3D"}));
  }

  /// What stands for the token at `i` and any that belong to it. Moves `i` past them.
  std::string translate(int& i) {
    const int first = i++;
    std::string word(statement_[first].text);
    if (statement_[first].kind != GeoToken::Kind::word) {
      // A loop starts again at the beginning of a line, which must not lie inside a string.
      std::ranges::replace_if(
          word, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      return word;
    }
    if (is_omitted(first)) {
      i = statement_.size();
      return no_operation;
    }
    if (word == "Plugin" && statement_[i + 1].text == "Crack") owner_.opens_cracks_ = true;
    if (word == "Exit") {
      // Gmsh reads the rest of an Include's line first. A carriage return ends that, uncounted.
      i = statement_.size();
      return fmt::format("Include {};\r", geo_string(absolute(owner_.options_.at_exit).string()));
    }
    if (is_any_of(word, {"CurrentDirectory", "CurrentDir"})) return geo_string(folder_);
    if (word == "General" && statement_[i].text == "." && statement_[i + 1].text == "FileName" &&
        !statement_.sets_option(i + 1)) {
      i += 2;
      return geo_string(owner_.drawing_.string());
    }
    if (is_any_of(word, {"ShapeFromFile", "ListFromFile", "FileExists", "FixRelativePath"})) {
      const int close = statement_.closing(i);
      word += statement_[i++].text;
      if (!word.starts_with("FixRelativePath")) refuse_reading_back(i, close);
      return word + absolute_name(i, close);
    }
    if (word == "Printf" && statement_[statement_.closing(i) + 1].text == ">") {
      const int arrow = statement_.closing(i) + 1;
      word += expression(i, arrow + (statement_[arrow + 1].text == ">" ? 2 : 1));
      return word + absolute_name(i, end());
    }
    if (!statement_.takes_text(first)) return word;
    if (is_any_of(word, {"Include", "Merge", "MergeWithBoundingBox"}))
      return word + ' ' + script_name(i, word != "Include");
    if (!is_any_of(word, {"Save", "Print", "CreateDir"})) return word;
    if (statement_[i].text == "View") word += expression(i, statement_.closing(i + 1) + 1);
    return word + ' ' + absolute_name(i, end());
  }

  StagedDrawing& owner_;
  fs::path script_;
  std::string source_;
  std::string folder_;  ///< with its last slash
  GeoStatement statement_;
  std::string copy_;
  int line_ = 1;
};

StagedDrawing::StagedDrawing(const fs::path& drawing, Options options)
    : options_(std::move(options)), drawing_(absolute(drawing)) {
  const Reference file{false, drawing_};
  if (!stage(file, drawing_)) refuse("cannot read {}.", drawing_.string());
  path_ = staged_name(file);
}

std::string StagedDrawing::mirror(bool is_merged) const {
  return absolute(scratch_.path()) / (is_merged ? "merged" : "included");
}

std::string StagedDrawing::staged_name(const Reference& file) const {
  return mirror(file.is_merged) + replaced(file.name, "..", parent_mark);
}

bool StagedDrawing::is_data(const fs::path& file, const std::string& place) const {
  const std::string extension = file.extension();
  if (is_any_of(lowercase(extension), {".py", ".m", ".exe", ".pro", ".gz", ".zip"}))
    refuse_side_effect(place, fmt::format("merging {} runs a program", file.filename().string()));
  const std::optional<FileFormat> format = file_format(file);
  if (!format || format->kind == FileKind::msh || format->kind == FileKind::drawing)
    return has_data_header(file);
  if ((format->is_always_known && extension == lowercase(extension)) ||
      options_.is_known(extension)) {
    return true;
  }
  refuse("{}: this Gmsh does not read {} files. Convert {} to another format.", place, extension,
         file.filename().string());
}

bool StagedDrawing::stage(const Reference& file, const std::string& place) {
  std::error_code unreachable;
  if (!fs::is_regular_file(file.name, unreachable) || !staged_.insert(file).second) return false;
  const fs::path copy = staged_name(file);
  create_directories(copy.parent_path());
  if (file.is_merged && is_data(file.name, place)) {
    if (!exists(copy)) create_symlink(fs::path(file.name), copy);
    return true;
  }
  const std::string text = Copier(*this, file.name).copy();
  if (std::ofstream stream(copy); !(stream << text << std::flush))
    fail("cannot write {}. Set TMPDIR to a folder with free space.", copy.string());
  return true;
}

bool StagedDrawing::supply_missing(const std::string& log) {
  bool supplied = false;
  for (const bool is_merged : {false, true}) {
    const std::string lead = "Unable to open file '" + mirror(is_merged);
    for (std::size_t at = log.find(lead); at != std::string::npos; at = log.find(lead, at)) {
      at += lead.size();
      const std::string name = log.substr(at, log.find("'\n", at) - at);
      if (stage({is_merged, replaced(name, parent_mark, "..")}, drawing_)) supplied = true;
    }
  }
  return supplied;
}

std::string StagedDrawing::with_original_names(std::string message) const {
  for (const bool is_merged : {false, true})
    message = replaced(std::move(message), mirror(is_merged), "");
  return replaced(std::move(message), parent_mark, "..");
}

}  // namespace eigenbayes::detail
