#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/comm.hpp"

namespace eigenbayes::detail {

/// The most physical memory that this process has held.
double peak_memory_bytes();

/// The memory limits, in bytes, of this process's control groups and of those above them, by the
/// file that sets each. `root` is the top of the file system.
std::map<std::string, double> control_group_limits(const std::filesystem::path& root);

/// The least of some limits, with each divided among the ranks that have one of its name.
/// Collective.
double least_share(const std::map<std::string, double>& limits, const Comm& node);

/// What one rank may use: its least share of the node's memory, of SLURM's grant and of its control
/// groups' limits. Collective; the same on every rank.
double memory_per_rank_bytes(const Comm& world);

/// "640 MB" or "12.5 GB".
std::string format_bytes(double bytes);

}  // namespace eigenbayes::detail
