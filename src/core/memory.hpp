#pragma once

#include <string>

#include "core/comm.hpp"

namespace eigenbayes::detail {

/// The most physical memory that this process has held.
double peak_memory_bytes();

/// What one rank may use: the smallest of the node's memory, the control group's limit and
/// SLURM's grant, divided among the node's ranks. Collective; the same on every rank.
double memory_per_rank_bytes(const Comm& world);

/// "640 MB" or "12.5 GB".
std::string format_bytes(double bytes);

}  // namespace eigenbayes::detail
