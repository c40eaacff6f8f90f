#pragma once

#include <span>
#include <vector>

#include "mesh/reference_cell.hpp"

namespace eigenbayes::detail {

/// Numbers vertices, edges, faces and cells by first appearance. An entity is known by its four
/// lowest vertices, which is enough in a conforming mesh.
class EntityTable {
 public:
  using Key = std::array<int, 4>;
  static constexpr int absent = -1;

  static Key key(std::span<const int> vertices) {
    Key sorted{absent, absent, absent, absent};
    std::partial_sort_copy(vertices.begin(), vertices.end(), sorted.begin(), sorted.end());
    return sorted;
  }
  static Key key(std::span<const int> cell_vertices, const Entity& entity) {
    std::array<int, 8> members{};
    for (std::size_t i = 0; i < entity.vertices.size(); ++i) {
      members[i] = cell_vertices[entity.vertices[i]];
    }
    return key({members.data(), entity.vertices.size()});
  }

  int size() const { return static_cast<int>(entries_.size()); }

  int find(const Key& key) const {
    int at = key[0] < std::ssize(latest_) ? latest_[key[0]] : absent;
    while (at != absent && entries_[at].key != key) at = entries_[at].earlier;
    return at;
  }

  int insert(const Key& key) {
    const int found = find(key);
    if (found != absent) return found;
    if (key[0] >= std::ssize(latest_)) latest_.resize(key[0] + 1, absent);
    entries_.push_back({key, latest_[key[0]]});
    return latest_[key[0]] = size() - 1;
  }

 private:
  struct Entry {
    Key key;
    int earlier;  ///< the previous entry with the same lowest vertex
  };
  std::vector<Entry> entries_;
  std::vector<int> latest_;
};

}  // namespace eigenbayes::detail
