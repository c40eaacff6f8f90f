#include "core/memory.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <limits>

namespace eigenbayes::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

double limit_in_file(const char* path) {
  double bytes = 0;
  if (std::ifstream(path) >> bytes) return bytes;
  return unlimited;
}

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

double memory_per_rank_bytes(const Comm& world) {
  constexpr double mebibyte = 1 << 20;
  const double node = std::min(
      {static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
       limit_in_file("/sys/fs/cgroup/memory.max"),
       limit_in_file("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
       mebibyte * positive_in_environment("SLURM_MEM_PER_NODE"),
       mebibyte * positive_in_environment("SLURM_MEM_PER_CPU") *
           positive_in_environment("SLURM_CPUS_ON_NODE")});
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return world.min(
      std::min(node / world.node().size(), static_cast<double>(address_space.rlim_cur)));
}

std::string format_bytes(double bytes) {
  if (bytes < 1e9) return fmt::format("{:.0f} MB", bytes / 1e6);
  if (bytes < 1e12) return fmt::format("{:.1f} GB", bytes / 1e9);
  return fmt::format("{:.3g} TB", bytes / 1e12);
}

}  // namespace eigenbayes::detail
