#include "core/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <limits>

#include "core/checksum.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

double positive_in_environment(const char* name) {
  const char* text = std::getenv(name);
  const double value = text == nullptr ? 0 : std::strtod(text, nullptr);
  if (value > 0) return value;
  return unlimited;
}

}  // namespace

// Not getrusage: its peak survives exec, so it can be the launcher's.
double peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kibibytes) break;
  }
  return 1024 * kibibytes;
}

std::map<std::string, double> control_group_limits(const std::filesystem::path& root) {
  std::map<std::string, double> limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH, and that of version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && (',' + controllers + ',').find(",memory,") == std::string::npos) continue;
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    // A container may see only its own group, as the top one.
    for (const std::filesystem::path& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      const auto file = group / (is_unified ? "memory.max" : "memory.limit_in_bytes");
      if (double bytes = 0; std::ifstream(file) >> bytes) limits[file] = bytes;
    }
  }
  return limits;
}

double least_share(const std::map<std::string, double>& limits, const Comm& node) {
  std::vector<std::uint64_t> mine;
  mine.reserve(limits.size());
  for (const auto& [group, bytes] : limits) mine.push_back(fingerprint(group));
  const std::vector<std::uint64_t> all = node.all_gather<std::uint64_t>(mine);
  double least = unlimited;
  for (const auto& [group, bytes] : limits)
    least =
        std::min(least, bytes / static_cast<double>(std::ranges::count(all, fingerprint(group))));
  return least;
}

double memory_per_rank_bytes(const Comm& world) {
  constexpr double mebibyte = 1 << 20;
  std::map<std::string, double> limits = control_group_limits("/");
  limits["the node"] = std::min(
      {static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
       mebibyte * positive_in_environment("SLURM_MEM_PER_NODE"),
       mebibyte * positive_in_environment("SLURM_MEM_PER_CPU") *
           positive_in_environment("SLURM_CPUS_ON_NODE")});
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return world.min(
      std::min(least_share(limits, world.node()), static_cast<double>(address_space.rlim_cur)));
}

std::string format_bytes(double bytes) {
  if (bytes < 1e9) return fmt::format("{:.0f} MB", bytes / 1e6);
  if (bytes < 1e12) return fmt::format("{:.1f} GB", bytes / 1e9);
  return fmt::format("{:.3g} TB", bytes / 1e12);
}

}  // namespace eigenbayes::detail
