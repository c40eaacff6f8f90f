#pragma once

#include "config/case_file.hpp"
#include "results/study.hpp"

namespace eigenbayes::detail {

struct StudyFile {
  Study study;
  CaseFile first;
};

/// Reads the case once for each value of `vary`, which is KEY=A,B,... or empty. Commas inside
/// brackets or quotes belong to a value. Collective.
StudyFile read_study(const CaseSource& source, const std::string& vary, int replicates,
                     const Comm& world);

}  // namespace eigenbayes::detail
