#include "io/own_files.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <regex>

#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

/// Holds a table's first columns, and the root group of an HDF5 file.
constexpr std::size_t head_bytes = 1024;

constexpr std::array released_figures{
    "data",           "posterior",      "sections",        "residuals",
    "eigenvalues",    "eigenfunctions", "prior_draws",     "time",
    "traces",         "ranks",          "autocorrelation", "study_error",
    "study_coverage", "study_radius",   "study_acceptance"};

/// Empty for anything but a plain file.
std::string head_of(const fs::path& file) {
  if (!is_plain_file(file)) return {};
  std::string head(head_bytes, '\0');
  head.resize(std::ifstream(file, std::ios::binary).read(head.data(), head_bytes).gcount());
  return head;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool begins_as(const fs::path& file, const char* pattern) {
  return std::regex_search(head_of(file), std::regex(pattern),
                           std::regex_constants::match_continuous);
}

/// Its superblock is of version 2, which is not HDF5's default.
bool is_own_hdf5(const fs::path& file) {
  const std::string head = head_of(file);
  return head.starts_with("\x89HDF\r\n\x1a\n\x02") && contains(head, "format_version");
}

/// HDF5 writes the header last, so a file that a kill cut short has zeros there.
bool is_unfinished_hdf5(const fs::path& file) {
  return is_plain_file(file) && (head_of(file)[0] == '\0' || is_own_hdf5(file));
}

bool is_state_name(const std::string& name) {
  static const std::regex names(R"((identity|mesh|chains|(basis|forward|draws|study)-\d{4,})\.h5)");
  return std::regex_match(name, names);
}

bool is_summary(const fs::path& file) {
  return begins_as(file, R"(\{\n  "version": "[^"]*",\n  "format_version": \d+,\n  "command": ")");
}

bool has_held_a_run(const fs::path& folder) {
  return is_summary(folder / summary_file) ||
         is_saved_state(folder / checkpoint_folder / identity_file);
}

/// Empty unless it is a report's page.
std::string report_page(const fs::path& file) {
  if (!head_of(file).starts_with("<!DOCTYPE html>")) return {};
  std::string page = read_file(file);
  return contains(page, "</h1><p>eigenbayes report on ") ? page : "";
}

/// Matplotlib dates a PDF unless it is told not to, as the report does.
bool is_report_pdf(const fs::path& file) {
  if (!head_of(file).starts_with("%PDF")) return false;
  const std::string pdf = read_file(file);
  return contains(pdf, "/Creator (Matplotlib") && !contains(pdf, "/CreationDate");
}

/// A page holds a copy of each PNG in base 64. Figures can also be older than the page.
bool is_report_png(const fs::path& file, std::string_view page) {
  if (!contains(head_of(file), "Matplotlib")) return false;
  const std::size_t figure = page.find("<figure id=\"" + file.stem().string() + '"');
  if (figure == std::string_view::npos) return true;
  const std::size_t copy = page.find(',', page.find("src=", figure)) + 1;
  return page.find('"', copy) - copy == (file_size(file) + 2) / 3 * 4;
}

}  // namespace

Names state_files_in(const fs::path& checkpoint) {
  Names names = names_in(checkpoint);
  std::erase_if(names, [](const std::string& name) { return !is_state_name(name); });
  return names;
}

Names state_in(const fs::path& folder) {
  Names names = state_files_in(folder / checkpoint_folder);
  for (std::string& name : names) name = fs::path(checkpoint_folder) / name;
  return names;
}

bool is_saved_state(const fs::path& file) {
  return is_state_name(file.filename()) && is_own_hdf5(file);
}

bool is_run_log(const fs::path& file) {
  return is_plain_file(file) && (is_empty(file) || begins_as(file, R"(\[ *\d+\.\d\d s\] )"));
}

bool is_resolved_case(const fs::path& file) {
  return head_of(file).starts_with(resolved_case_heading);
}

Names recognise_results(const fs::path& folder) {
  Names names;
  if (!has_held_a_run(folder)) return names;
  const auto take = [&](const fs::path& name, const auto& is_ours) {
    if (is_ours(folder / name)) names.push_back(name);
  };
  take(summary_file, is_summary);
  take("case.toml", is_resolved_case);
  for (const std::string name : {"result.h5", "fields.hdf", "chains.nc"}) {
    take(name, is_own_hdf5);
    take(name + ".unfinished", is_unfinished_hdf5);
  }
  for (const fs::path name : names_in(folder / checkpoint_folder)) {
    if (name.extension() == ".unfinished" && is_state_name(name.stem()))
      take(checkpoint_folder / name, is_unfinished_hdf5);
  }
  // Each kind of run removed the other's table.
  const std::string summary = head_of(folder / summary_file);
  take("probes.csv", [&](const fs::path& file) {
    return !contains(summary, R"("command": "study")") &&
           begins_as(file, R"(x(,y)?(,z)?,mean,sd,lower,upper,latent_mean,latent_sd)"
                           R"((,median(,mean_reliable,sd_reliable)?)?\n)");
  });
  take("study.csv", [&](const fs::path& file) {
    return !contains(summary, R"("command": "run")") &&
           begins_as(file, ".*,replicates,error_mean,error_sd,relative_error,acceptance,");
  });
  return names;
}

Names recognise_report(const fs::path& folder) {
  Names names;
  if (!has_held_a_run(folder)) return names;
  const std::string page = report_page(folder / "report.html");
  if (!page.empty()) names.emplace_back("report.html");
  for (const std::string figure : released_figures) {
    const std::string stem = "figures/" + figure;
    const bool has_pdf = is_report_pdf(folder / (stem + ".pdf"));
    if (has_pdf) names.push_back(stem + ".pdf");
    if ((has_pdf || contains(page, "<figure id=\"" + figure + '"')) &&
        is_report_png(folder / (stem + ".png"), page))
      names.push_back(stem + ".png");
  }
  return names;
}

}  // namespace eigenbayes::detail
