#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "linalg/petsc_session.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Counts the tests that were skipped for any reason but missing third-party data.
class SkipCounter final : public testing::EmptyTestEventListener {
 public:
  int count() const { return count_; }

 private:
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.skipped() && !std::string_view(result.message()).starts_with(no_third_party_data))
      ++count_;
  }

  int count_ = 0;
};

}  // namespace
}  // namespace eigenbayes::detail

// Every test runs on all ranks. They use EXPECT, never ASSERT, so that no rank leaves a test alone.
int main(int argc, char** argv) {
  const eigenbayes::detail::Process mpi;
  const eigenbayes::detail::PetscSession petsc;
  if (!eigenbayes::detail::world().is_root()) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  auto* skips = new eigenbayes::detail::SkipCounter;  // GoogleTest owns its listeners.
  testing::UnitTest::GetInstance()->listeners().Append(skips);
  const int status = RUN_ALL_TESTS();
  if (skips->count() == 0 || std::getenv("CI") == nullptr) return status;
  std::cerr << "Under CI a test may be skipped only for missing third-party data. Other skips: "
            << skips->count() << ".\n";
  return EXIT_FAILURE;
}
