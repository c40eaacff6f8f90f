// Saved state: what is written comes back in any layout, and nothing else passes for it.

#include "io/column_files.hpp"
#include "io/draw_files.hpp"
#include "io/store.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

constexpr int rows = 11;
constexpr int columns = 5;
constexpr int chains = 5;
constexpr ColumnTerms terms{.key = 0xfedcba9876543210U, .error = 1e-6, .acceptable_error = 1e-5};

bool equal(ConstView a, ConstView b) {
  return a.rows == b.rows && std::ranges::equal(Matrix(a).values(), Matrix(b).values());
}

ConstView rows_of(const Matrix& whole, Range range) {
  return whole.view().row_range(static_cast<int>(range.begin), range.size());
}

class Saved : public testing::Test {
 protected:
  /// Ends the run before, if any, and begins another.
  Checkpoint& open(Existing existing, std::string_view name = "run",
                   const std::optional<std::filesystem::path>& reuse = {}) {
    store.emplace(Store::Options{{folder / name, existing}, reuse}, world());
    store->open(identity, period, run_log.emplace(), [this] { return stop; });
    return store->checkpoint();
  }

  ColumnFiles column_files(const ColumnTerms& wanted = terms) {
    return {store->checkpoint(), "basis-", wanted, world()};
  }

  static TallMatrix empty_matrix(const ProcessGrid& grid, int cols = columns) {
    return {grid, grid.space.share(rows).size(), cols};
  }

  ConstView part_of_whole(const TallMatrix& matrix) const {
    return whole.view()
        .row_range(static_cast<int>(matrix.first_global_row()), matrix.local().rows())
        .col_range(0, matrix.cols());
  }

  TallMatrix full_matrix() const {
    TallMatrix matrix = empty_matrix(many_groups);
    copy(part_of_whole(matrix), matrix.local());
    return matrix;
  }

  /// Writes two files, of two and of three columns.
  void save_columns() {
    ColumnFiles files = column_files();
    for (const int finished : {2, columns}) files.save(full_matrix(), labels, finished);
  }

  /// Reads `count` columns in the other layout.
  void expect_columns(int count = columns) {
    TallMatrix matrix = empty_matrix(one_group, count);
    Vector found(count);
    EXPECT_EQ(column_files().load(matrix, found), count);
    EXPECT_TRUE(equal(matrix.local(), part_of_whole(matrix)));
    EXPECT_EQ(found, Vector(labels.begin(), labels.begin() + count));
  }

  /// Two steps of every chain, of which each has three numbers.
  static Matrix segment(int number) { return random_matrix(3, 2 * chains, 10 + number); }

  /// Saves the chains' state after two segments, and then adds a third, as a killed run would.
  void save_chains() {
    DrawFiles files(store->checkpoint(), many_groups);
    const Range mine = many_groups.ensemble.share(chains);
    for (int s = 0; s < 3; ++s) {
      if (s == 2) files.save({{{"root", whole}}, Matrix(rows_of(states, mine))}, mine, chains);
      files.append(
          {{2 * s + 1, 2 * s + 2},
           Matrix(segment(s).view().col_range(2 * static_cast<int>(mine.begin), 2 * mine.size()))},
          mine, chains);
    }
  }

  void edit(std::string_view name, const std::function<void(std::string&)>& change) {
    MPI_Barrier(world().get());
    world().on_root([&] {
      const std::filesystem::path file = store->checkpoint() / name;
      std::string bytes = read_file(file);
      change(bytes);
      write_file(file, bytes);
    });
  }

  /// Changes the lowest bit of a stored number.
  void flip(std::string_view name, double value) {
    edit(name, [&](std::string& bytes) {
      bytes.at(bytes.find(reinterpret_cast<const char*>(&value), 0, sizeof value)) ^= 1;
    });
  }

  const SharedFolder folder;
  const ProcessGrid many_groups{world(), 1};
  const ProcessGrid one_group{world(), world().size()};
  const Matrix whole = random_matrix(rows, columns, 1);
  const Matrix states = random_matrix(chains, 4, 2);
  const Vector labels{0.1, 0.2, 0.3, 0.4, 0.5};
  Identity identity{{"mesh.size", "0.1"}, {"prior.mean", "x\n+ y"}, {"data.file", "#01"}};
  double period = 1e9;
  bool stop = false;
  std::optional<Log> run_log;
  std::optional<Store> store;
};

TEST_F(Saved, StoreCreatesNothingUntilItIsOpened) {
  const Store looking({{folder / "run"}}, world());
  EXPECT_TRUE(is_empty(folder.path()));
}

TEST_F(Saved, StateIsGuardedResumedOrReplacedAsAsked) {
  open(Existing::resume);
  EXPECT_FALSE(store->is_resumed());
  save_columns();
  EXPECT_TRUE(is_refused([&] { open(Existing::refuse); }, {"already holds results", "--resume"}));
  open(Existing::resume);
  EXPECT_TRUE(store->is_resumed());
  EXPECT_EQ(store->resumed_identity(), identity);
  expect_columns();
  EXPECT_TRUE(open(Existing::overwrite).list("").empty());
  EXPECT_FALSE(store->is_resumed());
}

TEST_F(Saved, ASecondRunIsKeptOutOfAnOpenFolder) {
  open(Existing::refuse);
  Store second({{folder / "run", Existing::overwrite}}, world());
  Log log;
  EXPECT_TRUE(is_refused([&] { second.open(identity, period, log, {}); }, {"another run"}));
}

TEST_F(Saved, ResumeRefusesAnotherIdentitySaysWhatChangedAndKeepsTheState) {
  open(Existing::refuse);
  save_columns();
  const Identity first = identity;
  identity = {{"mesh.size", "0.2"}, {"data.file", "#02"}, {"seed", "1"}};
  EXPECT_TRUE(is_refused([&] { open(Existing::resume); },
                         {"mesh.size was 0.1 and is now 0.2", "the contents of data.file changed",
                          "seed was absent and is now 1", "and is now absent"}));
  identity = first;
  open(Existing::resume);
  expect_columns();
}

TEST_F(Saved, ReuseTakesTheColumnsButNoChainsAndOnlyForTheSameMesh) {
  open(Existing::refuse);
  save_columns();
  save_chains();
  identity["data.file"] = "#02";
  for (const char* name : {"other", "run"}) {
    EXPECT_EQ(open(Existing::overwrite, name, folder / "run").list(""),
              (std::vector<std::string>{"basis-000000.h5", "basis-000002.h5"}));
    expect_columns();
  }
  identity["mesh.size"] = "0.2";
  EXPECT_TRUE(is_refused([&] { open(Existing::refuse, "third", folder / "run"); }, {"[mesh]"}));
  EXPECT_TRUE(is_refused([&] { open(Existing::refuse, "third", folder / "none"); }, {"no run"}));
}

TEST_F(Saved, PrerequisiteIsWrittenOnceAndFirst) {
  Checkpoint& checkpoint = open(Existing::refuse);
  std::string order;
  checkpoint.set_prerequisite([&] { order += "mesh "; });
  for (int k = 0; k < 2; ++k) checkpoint.save([&] { order += "basis "; });
  EXPECT_EQ(order, "mesh basis basis ");
}

TEST_F(Saved, ColumnsAreOfferedInVainUntilThePeriodHasPassed) {
  for (const double seconds : {1e9, 0.0}) {
    period = seconds;
    const Checkpoint& checkpoint = open(Existing::overwrite);
    column_files().offer(full_matrix(), labels, 2);
    EXPECT_EQ(checkpoint.has("basis-"), seconds == 0);
  }
}

TEST_F(Saved, AStopOnOneRankSavesAndInterruptsAllAndTheWorkContinues) {
  open(Existing::refuse);
  stop = world().rank() == world().size() - 1;
  EXPECT_THROW(column_files().offer(full_matrix(), labels, 3), Interrupted);
  open(Existing::resume);
  expect_columns(3);
  ColumnFiles files = column_files();
  EXPECT_EQ(files.complete_columns(), 0);
  files.save(full_matrix(), labels, columns);
  EXPECT_EQ(column_files().complete_columns(), columns);
  expect_columns();
}

TEST_F(Saved, AnyNumberOfLeadingColumnsComesBackInAnotherLayout) {
  open(Existing::refuse);
  save_columns();
  for (int count = 1; count <= columns; ++count) expect_columns(count);
}

TEST_F(Saved, ColumnsServeOnlyOnTheirTerms) {
  const Checkpoint& checkpoint = open(Existing::refuse);
  save_columns();
  const auto served = [&](const ColumnTerms& wanted) {
    return column_files(wanted).complete_columns();
  };
  EXPECT_EQ(served({.key = terms.key, .acceptable_error = 1e-6}), columns);
  EXPECT_EQ(served({.key = terms.key, .acceptable_error = 9e-7}), 0);
  EXPECT_EQ(served({.key = terms.key + 1, .acceptable_error = 1}), 0);
  EXPECT_EQ(served({.key = 1, .released_key = terms.key, .acceptable_error = 1}), columns);
  EXPECT_EQ(column_files({.key = terms.key, .acceptable_error = 1}).stored_error(), terms.error);
  column_files({.key = 1}).save(full_matrix(), labels, 1);
  EXPECT_EQ(checkpoint.list("basis-"), std::vector<std::string>{"basis-000000.h5"});
}

TEST_F(Saved, ChainsComeBackInAnotherLayoutAsTheyWereAtTheSave) {
  EXPECT_FALSE(DrawFiles(open(Existing::refuse), one_group).restore({0, chains}));
  save_chains();
  for (const ProcessGrid& grid : {one_group, many_groups}) {
    DrawFiles files(open(Existing::resume), grid);
    const Range mine = grid.ensemble.share(chains);
    ChainCheckpoint state = files.restore(mine).value_or(ChainCheckpoint());
    EXPECT_TRUE(equal(state.chains, rows_of(states, mine)));
    EXPECT_TRUE(equal(state.shared["root"], whole));
    EXPECT_EQ(files.segments(), 2);
    const DrawSegment second = files.read(1, {1, 3});
    EXPECT_EQ(second.steps, (std::vector<std::int64_t>{3, 4}));
    EXPECT_TRUE(equal(second.values, segment(1).view().row_range(1, 2)));
  }
}

TEST_F(Saved, OneWrongBitInAnyNumberIsNoticedOnEveryRank) {
  const std::vector<std::pair<std::string, double>> numbers{{"basis-000002.h5", whole(rows - 1, 3)},
                                                            {"basis-000000.h5", labels[1]},
                                                            {"chains.h5", states(chains - 1, 0)},
                                                            {"chains.h5", whole(0, 0)},
                                                            {"draws-000001.h5", segment(1)(2, 7)}};
  for (const auto& [name, value] : numbers) {
    Checkpoint& checkpoint = open(Existing::overwrite);
    save_columns();
    save_chains();
    flip(name, value);
    const auto read_all = [&] {
      expect_columns();
      DrawFiles(checkpoint, many_groups).restore(many_groups.ensemble.share(chains));
    };
    EXPECT_TRUE(is_refused(read_all, {name, "damaged"}));
  }
}

TEST_F(Saved, AFileCutShortIsNoticed) {
  for (const char* name : {"identity.h5", "basis-000002.h5", "chains.h5", "draws-000000.h5"}) {
    open(Existing::overwrite);
    save_columns();
    save_chains();
    edit(name, [](std::string& bytes) { bytes.resize(bytes.size() - 8); });
    const auto read_all = [&] {
      DrawFiles(open(Existing::resume), one_group).restore({0, chains});
      expect_columns();
    };
    EXPECT_TRUE(is_refused(read_all, {name, "damaged"}));
  }
}

}  // namespace
}  // namespace eigenbayes::detail
