// What a rank may use of its node, and errors that only some ranks have.

#include "core/memory.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// The limits that a process finds on a system with just these files.
Vector limits_with(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    make_folder((root.path() / name).parent_path());
    write_file(root.path() / name, text);
  }
  Vector limits;
  for (const auto& [group, bytes] : control_group_limits(root.path())) limits.push_back(bytes);
  std::ranges::sort(limits);
  return limits;
}

// The layouts are those of the kernel's cgroups(7).
TEST(ControlGroups, Version2HasLimitsFromTheOwnGroupUpwards) {
  EXPECT_EQ(limits_with({{"proc/self/cgroup", "0::/slurm/job:7/step/task\n"},
                         {"sys/fs/cgroup/slurm/memory.max", "9000\n"},
                         {"sys/fs/cgroup/slurm/job:7/memory.max", "1000\n"},
                         {"sys/fs/cgroup/slurm/job:7/step/memory.max", "max\n"},
                         {"sys/fs/cgroup/slurm/job:7/step/task/memory.max", "2000\n"},
                         {"sys/fs/cgroup/slurm/other/memory.max", "10\n"}}),
            (Vector{1000, 2000, 9000}));
}

TEST(ControlGroups, Version1FollowsTheMemoryController) {
  EXPECT_EQ(limits_with({{"proc/self/cgroup", "5:cpu:/other\n4:memory:/job/step\n0::/\n"},
                         {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "10\n"},
                         {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000\n"}}),
            Vector{1000});
}

TEST(ControlGroups, AContainerSeesItsGroupAsTheTop) {
  EXPECT_EQ(limits_with({{"proc/self/cgroup", "4:memory:/docker/abc\n"},
                         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"}}),
            Vector{1000});
  EXPECT_EQ(limits_with({}), Vector{});
}

TEST(ControlGroups, ALimitIsDividedOnlyAmongTheRanksUnderIt) {
  const std::string task = "task" + std::to_string(world().rank());
  EXPECT_EQ(least_share({{"job", 6000}, {task, 1500}}, world()),
            std::min(1500.0, 6000.0 / world().size()));
  EXPECT_EQ(least_share({{"job", 600}, {task, 1500}}, world()), 600.0 / world().size());
}

TEST(Guarded, AThrowBetweenAnyTwoMessagesReachesEveryRank) {
  const bool throws = world().rank() == world().size() - 1;
  for (int moment = 0; moment < 5; ++moment) {
    const auto work = [&](const Comm& comm) {
      int now = 0;
      const auto pass = [&] {
        if (now++ == moment && throws) throw std::out_of_range("mine");
      };
      pass();
      const ProcessGrid grid(comm, 1);
      pass();
      grid.ensemble.all_gather<double>(Vector{grid.space.sum(1.0)});
      comm.together(pass);
      pass();
      comm.offset(1);
      pass();
    };
    if (throws) {
      EXPECT_THROW(world().guarded(work), std::out_of_range);
    } else {
      EXPECT_THROW(world().guarded(work), ComputeError);
    }
  }
  world().guarded([](const Comm& comm) { EXPECT_EQ(comm.sum(1.0), comm.size()); });
}

}  // namespace
}  // namespace eigenbayes::detail
