#include <gtest/gtest.h>

#include "app/process.hpp"
#include "linalg/petsc_session.hpp"

// Every test runs on all ranks. They use EXPECT, never ASSERT, so that no rank leaves a test alone.
int main(int argc, char** argv) {
  const eigenbayes::detail::Process mpi;
  const eigenbayes::detail::PetscSession petsc;
  if (!eigenbayes::detail::Process::world().is_root()) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
