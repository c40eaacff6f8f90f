#include "mesh/gmsh_reader.hpp"

#include <charconv>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <unordered_map>

#include "core/error.hpp"
#include "core/files.hpp"
#include "mesh/gmsh_elements.hpp"

namespace eigenbayes::detail {
namespace {

/// Words and numbers from a .msh file, with every read checked against its end.
class MshStream {
 public:
  MshStream(std::string bytes, std::string source, Writer writer)
      : bytes_(std::move(bytes)), source_(std::move(source)), writer_(writer) {
    if (bytes_.starts_with("\xEF\xBB\xBF")) at_ = 3;
  }

  bool binary = false;

  [[noreturn]] void reject(std::string_view problem) const {
    const std::string_view before = std::string_view(bytes_).substr(0, at_);
    const std::string place =
        binary ? fmt::format(", byte {}", at_)
               : fmt::format(":{}", 1 + std::count(before.begin(), before.end(), '\n'));
    refuse("{}{}: {}", source_, writer_ == Writer::user ? place : "", problem);
  }
  [[noreturn]] void damaged(std::string_view problem) const {
    reject(fmt::format("{}. The file is cut short or damaged; save it again from Gmsh.", problem));
  }

  std::string_view word() {
    const std::size_t first = std::min(bytes_.find_first_not_of(blanks, at_), bytes_.size());
    at_ = std::min(bytes_.find_first_of(blanks, first), bytes_.size());
    return std::string_view(bytes_).substr(first, at_ - first);
  }

  std::string_view rest_of_line() {
    const std::size_t first = at_;
    at_ = std::min(bytes_.find('\n', first), bytes_.size() - 1) + 1;
    return std::string_view(bytes_).substr(first, at_ - first);
  }

  void skip_to(const std::string& marker) {
    at_ = std::min(bytes_.find(marker, at_), bytes_.size());
  }

  template <class T>
  T text() {
    const std::string_view digits = word();
    if (digits.empty()) damaged("a number is missing at the end");
    T value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size()) {
      damaged("something else stands where a number belongs");
    }
    return value;
  }

  template <class T>
  T number() {
    if (!binary) return text<T>();
    if (bytes_.size() - at_ < sizeof(T)) damaged("a number is missing at the end");
    T value{};
    std::memcpy(&value, &bytes_[at_], sizeof(T));
    at_ += sizeof(T);
    return value;
  }

  /// Checks a number of items, each of which takes at least a byte.
  template <class T>
  std::size_t count(T items) const {
    if (static_cast<std::size_t>(items) > bytes_.size() - at_) {
      damaged(fmt::format("it announces {} items, more than the rest can hold", items));
    }
    return static_cast<std::size_t>(items);
  }

 private:
  static constexpr std::string_view blanks = " \t\r\n";
  std::string bytes_;
  std::string source_;
  Writer writer_;
  std::size_t at_ = 0;
};

class MshReader {
 public:
  MshReader(const std::filesystem::path& file, const std::string& source, Writer writer)
      : in_(read_file(file), source, writer), mesh_{source} {}

  RawMesh read() && {
    std::string_view header = in_.word();
    if (header != "$MeshFormat" && header != "$Comments") {
      in_.reject("this is not a Gmsh mesh. Export one as .msh, format 4.1 or 2.2.");
    }
    for (; !header.empty(); header = in_.word()) {
      if (header[0] != '$') in_.damaged("a section should begin here");
      const std::string end = fmt::format("$End{}", header.substr(1));
      in_.rest_of_line();
      if (!read_section(header)) in_.skip_to(end);
      if (in_.word() != end) in_.damaged("a section does not end where it should");
    }
    return std::move(mesh_);
  }

 private:
  using Size = std::uint64_t;

  /// False if the rest of the section is to be skipped.
  bool read_section(std::string_view header) {
    if (header == "$MeshFormat") {
      read_format();
    } else if (header == "$PhysicalNames") {
      read_names();
    } else if (header == "$Entities") {
      read_entities();
    } else if (header == "$Nodes") {
      mesh_.is_format_two ? read_nodes_two(false) : read_nodes_four();
    } else if (header == "$ParametricNodes") {
      read_nodes_two(true);
    } else if (header == "$Elements") {
      mesh_.is_format_two ? read_elements_two() : read_elements_four();
    } else if (header == "$Periodic") {
      if (in_.binary && !mesh_.is_format_two ? in_.number<Size>() > 0 : in_.text<int>() > 0)
        mesh_.is_periodic = true;
      return false;
    } else if (header == "$PartitionedEntities") {
      in_.reject("the mesh is partitioned. Save it whole; it is divided among the ranks here.");
    } else {
      return false;
    }
    return true;
  }

  void read_format() {
    const auto version = in_.text<double>();
    mesh_.is_format_two = version >= 2 && version < 3;
    if (!mesh_.is_format_two && version != 4.1) {
      in_.reject(fmt::format("format {} is not read. Save the mesh as 4.1 or 2.2.", version));
    }
    const bool binary = in_.text<int>() != 0;
    const int word_size = in_.text<int>();
    in_.rest_of_line();
    in_.binary = binary;
    if (binary && (word_size != 8 || in_.number<int>() != 1)) {
      in_.reject("this binary mesh is from another kind of machine. Save it as ASCII.");
    }
  }

  void read_names() {
    for (std::size_t n = in_.count(in_.text<int>()); n > 0; --n) {
      const int dim = in_.text<int>();
      const int tag = in_.text<int>();
      const std::string_view line = in_.rest_of_line();
      const std::size_t open = line.find('"');
      const std::size_t close = line.rfind('"');
      if (open == close) in_.damaged("a physical name lacks its quotes");
      mesh_.names[{dim, tag}] = line.substr(open + 1, close - open - 1);
    }
  }

  void read_entities() {
    std::array<std::size_t, 4> counts{};
    for (std::size_t& count : counts) count = in_.count(in_.number<Size>());
    for (int dim = 0; dim < 4; ++dim) {
      for (std::size_t n = 0; n < counts[dim]; ++n) {
        const int entity = in_.number<int>();
        mesh_.entities[dim].insert(entity);
        std::vector<int>& groups = entity_groups_[{dim, entity}];
        for (int k = 0; k < (dim == 0 ? 3 : 6); ++k) in_.number<double>();
        groups.resize(in_.count(in_.number<Size>()));
        for (int& tag : groups) tag = std::abs(in_.number<int>());
        if (dim == 0) continue;
        for (std::size_t k = in_.count(in_.number<Size>()); k > 0; --k) in_.number<int>();
      }
    }
  }

  void read_node(Size tag) {
    const Point x{in_.number<double>(), in_.number<double>(), in_.number<double>()};
    if (!std::isfinite(norm(x))) in_.damaged("a coordinate is not finite");
    node_numbers_[tag] = static_cast<int>(positions_.size());
    positions_.push_back(x);
  }

  std::size_t count_on_its_own_line() {
    const std::size_t count = in_.count(in_.text<int>());
    in_.rest_of_line();
    return count;
  }

  /// The header of a 4.1 section: blocks, items, lowest tag and highest tag.
  std::size_t block_count() {
    const std::size_t blocks = in_.count(in_.number<Size>());
    for (int k = 0; k < 3; ++k) in_.number<Size>();
    return blocks;
  }

  void read_nodes_two(bool parametric) {
    for (std::size_t n = count_on_its_own_line(); n > 0; --n) {
      read_node(in_.number<int>());
      if (!parametric) continue;
      const int dim = in_.number<int>();
      in_.number<int>();
      for (int k = 0; k < dim && dim < 3; ++k) in_.number<double>();
    }
  }

  void read_nodes_four() {
    for (std::size_t blocks = block_count(); blocks > 0; --blocks) {
      const int dim = in_.number<int>();
      in_.number<int>();
      const int parameters = in_.number<int>() != 0 ? dim : 0;
      std::vector<Size> tags(in_.count(in_.number<Size>()));
      for (Size& tag : tags) tag = in_.number<Size>();
      for (const Size tag : tags) {
        read_node(tag);
        for (int k = 0; k < parameters; ++k) in_.number<double>();
      }
    }
  }

  template <class Tag>
  void read_element(int type) {
    const GmshElement* kind = GmshElement::find(type);
    if (kind == nullptr) in_.reject(why_unsupported(type));
    nodes_.resize(kind->node_count());
    for (int& node : nodes_) {
      const Tag tag = in_.number<Tag>();
      const auto found = node_numbers_.find(tag);
      if (found == node_numbers_.end()) in_.damaged(fmt::format("node {} does not exist", tag));
      node = found->second;
    }
    kind->convert(nodes_, positions_, element_);
    mesh_.add(element_);
  }

  // Binary files give the type and the number of tags once for a run of elements.
  void read_elements_two() {
    int type = 0;
    int tag_count = 0;
    std::size_t left_in_run = 0;
    for (std::size_t n = count_on_its_own_line(); n > 0; --n, --left_in_run) {
      if (in_.binary && left_in_run == 0) {
        type = in_.number<int>();
        left_in_run = in_.count(in_.number<int>());
        tag_count = in_.number<int>();
      }
      in_.number<int>();
      if (!in_.binary) {
        type = in_.number<int>();
        tag_count = in_.number<int>();
      }
      element_.tags.clear();
      for (int k = 0; k < tag_count; ++k) {
        const int tag = in_.number<int>();
        if (k == 0 && tag != 0) element_.tags.push_back(std::abs(tag));
        if (k == 1) element_.entity = tag;
        // The third is a count of partitions, and the fourth the one that owns the element.
        if (k == 3 && tag > 0) mesh_.partitions.insert(tag);
      }
      read_element<int>(type);
    }
  }

  void read_elements_four() {
    for (std::size_t blocks = block_count(); blocks > 0; --blocks) {
      const int dim = in_.number<int>();
      element_.entity = in_.number<int>();
      element_.tags = entity_groups_[{dim, element_.entity}];
      const int type = in_.number<int>();
      for (std::size_t n = in_.count(in_.number<Size>()); n > 0; --n) {
        in_.number<Size>();
        read_element<Size>(type);
      }
    }
  }

  MshStream in_;
  RawMesh mesh_;
  std::map<std::pair<int, int>, std::vector<int>> entity_groups_;
  std::unordered_map<Size, int> node_numbers_;
  std::vector<Point> positions_;
  std::vector<int> nodes_;
  RawElement element_{};
};

}  // namespace

RawMesh read_msh(const std::filesystem::path& file, const std::string& source, Writer writer) {
  return MshReader(file, source, writer).read();
}

bool is_older_msh(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string header;
  std::string version;
  constexpr int longest_word = 16;
  stream >> std::setw(longest_word) >> header >> std::setw(longest_word) >> version;
  return header == "$NOD" || (header == "$MeshFormat" &&
                              (version == "4" || version == "4.0" || version.starts_with('3')));
}

}  // namespace eigenbayes::detail
