#include "linalg/panel_factor.hpp"

#include <algorithm>

namespace eigenbayes::detail {

PanelStructure::PanelStructure(const Pattern& pattern, const std::vector<bool>& fixed,
                               double expected_solves, std::span<const int> kept,
                               std::span<const int> suggested)
    : panel_of_(pattern.rows(), -1) {
  for (int i = 0; i < pattern.rows(); ++i) {
    if (fixed[i]) fixed_rows_.push_back(i);
  }
  Supernodes supernodes = find_supernodes(pattern, fixed, expected_solves, kept, suggested);
  const auto count = static_cast<int>(kept.size());
  supernodes.first_pivot.push_back(supernodes.first_pivot.back() + count);
  std::ranges::copy(kept, std::back_inserter(supernodes.rows.columns));
  supernodes.rows.end_row();
  cut_panels(supernodes);
  eliminated_ = static_cast<int>(panels_.size()) - padded_width(count) / lanes;
  link_panels();
  place_entries(pattern);
}

// The panels of a supernode share its list of rows, each starting further down.
void PanelStructure::cut_panels(const Supernodes& supernodes) {
  rows_ = supernodes.rows.columns;
  rows_.insert(rows_.begin(), rows_ahead, 0);
  rows_.insert(rows_.end(), rows_ahead, 0);
  for (int s = 0; s < supernodes.rows.rows(); ++s) {
    const std::span<const int> rows = supernodes.rows.row(s);
    const int pivots = supernodes.first_pivot[s + 1] - supernodes.first_pivot[s];
    for (int first = 0; first < pivots; first += lanes) {
      Panel panel{};
      panel.width = std::min(lanes, pivots - first);
      for (int c = 0; c < lanes; ++c) {
        panel.pivots[c] = rows[first + (c < panel.width ? c : 0)];
        panel_of_[panel.pivots[c]] = static_cast<int>(panels_.size());
      }
      panel.first_row = rows_ahead + supernodes.rows.row_start[s] + first + panel.width;
      panel.row_count = static_cast<int>(rows.size()) - first - panel.width;
      panel.first_value = value_count_;
      value_count_ += std::int64_t{panel_header_rows + panel.row_count} * lanes;
      panels_.push_back(panel);
    }
  }
}

void PanelStructure::link_panels() {
  const auto for_each_update = [&](const auto& visit) {
    for (int source = 0; source < eliminated_; ++source) {
      const int* rows = rows_.data() + panels_[source].first_row;
      const int count = panels_[source].row_count;
      for (int first = 0, last = 0; first < count; first = last) {
        const int target = panel_of_[rows[first]];
        unsigned hits = 0;
        for (int c = 0; c < panels_[target].width && last < count; ++c) {
          if (panels_[target].pivots[c] != rows[last]) continue;
          hits |= 1U << c;
          ++last;
        }
        visit(panels_[target], PanelUpdate{source, first, hits});
      }
    }
  };
  for_each_update([&](Panel& target, PanelUpdate update) {
    ++target.update_count;
    flops_ += 2.0 * lanes * lanes * (panels_[update.panel].row_count - update.first);
  });
  std::int64_t total = 0;
  for (Panel& panel : panels_) {
    panel.first_update = total;
    total += std::exchange(panel.update_count, 0);
  }
  updates_.resize(total);
  for_each_update([&](Panel& target, PanelUpdate update) {
    updates_[target.first_update + target.update_count++] = update;
  });
}

void PanelStructure::place_entries(const Pattern& pattern) {
  std::vector<int> place(pattern.rows());
  placements_.reserve(pattern.entries() / 2 + std::int64_t{lanes} * pattern.rows() / 2);
  for (int p = 0; p < std::ssize(panels_); ++p) {
    const Panel& panel = panels_[p];
    for (int c = 0; c < panel.width; ++c) place[panel.pivots[c]] = c;
    for (int r = 0; r < panel.row_count; ++r) {
      place[rows_[panel.first_row + r]] = panel_header_rows + r;
    }
    for (int c = 0; c < panel.width; ++c) {
      const int pivot = panel.pivots[c];
      for (std::int64_t k = pattern.row_start[pivot]; k < pattern.row_start[pivot + 1]; ++k) {
        const int row = pattern.columns[k];
        // The kernel reads only the upper triangle of the diagonal block.
        if (panel_of_[row] < p || (panel_of_[row] == p && place[row] > c)) continue;
        placements_.push_back({k, panel.first_value + std::int64_t{place[row]} * lanes + c});
      }
    }
  }
}

PanelFactor::PanelFactor(std::shared_ptr<const PanelStructure> structure, int sides)
    : structure_(std::move(structure)), sides_(sides), place_(structure_->panel_of_.size()) {
  for (AlignedVector& values : sides_) values.resize(structure_->value_count_ + factor_padding);
}

FactorView PanelFactor::view(int side) {
  return {static_cast<int>(structure_->panels_.size()),
          structure_->eliminated_,
          structure_->panels_.data(),
          structure_->rows_.data(),
          structure_->updates_.data(),
          sides_[side].data(),
          sides_.size() > 1 ? sides_[1 - side].data() : nullptr};
}

// A panel's column takes the entries of its pivot's row.
std::optional<int> PanelFactor::factorise(std::span<const double> entries,
                                          std::span<const double> transposed) {
  for (AlignedVector& values : sides_) {
    const std::span<const double> rows = &values == &sides_.back() ? entries : transposed;
    std::ranges::fill(values, 0.0);
    for (const auto [entry, value] : structure_->placements_) values[value] = rows[entry];
  }
  const int negative = kernels().factorise(view(0), place_.data());
  return negative < 0 ? std::nullopt : std::optional(negative);
}

void PanelFactor::copy_remainder(int row, double* into, int side) const {
  const Panel* panel = &structure_->panels_[structure_->eliminated_];
  for (; row >= lanes; row -= lanes, ++panel) {
    into = std::copy_n(
        &sides_[side][panel->first_value + std::int64_t{panel_header_rows + row - lanes} * lanes],
        lanes, into);
  }
  // Only the upper triangle of a diagonal block is complete.
  const AlignedVector& other = sides_[sides_.size() - 1 - side];
  for (int c = 0; c <= row; ++c)
    into[c] = other[panel->first_value + std::int64_t{c} * lanes + row];
}

void PanelFactor::forward(View block, int side) {
  for (const int row : structure_->fixed_rows_) std::fill_n(&block(row, 0), block.cols, 0.0);
  kernels().forward(view(side), block.data, block.cols);
}

void PanelFactor::backward(View block, int side) {
  kernels().backward(view(side), block.data, block.cols);
}

}  // namespace eigenbayes::detail
