// The keys under which matrices and meshes are stored. One that misses a change gives a wrong
// posterior without a word, and one that changes needlessly wastes the stored work.

#include <fmt/ranges.h>

#include "config/case_file.hpp"
#include "problem/case.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

// A region or a part of the boundary may have any name, even that of a key.
constexpr const char* named_like_keys = R"(
mesh = {shape = "box", upper = [1, 2]}
prior.alpha = 2
data.sigma = 0.1
truth = {field = 1, points = 10}
[model]
kind = "heat"
conductivity = {ambient = 1, source = 2, dirichlet = 3}
time = 0.1
[model.boundary]
ambient = {robin = {ambient = 1, rest = 2}, ambient = 3}
left = {dirichlet = 1}
rest = {neumann = 1}
)";

Case changed_by(const std::vector<std::string>& overrides) {
  return *parse_case({"case.toml", named_like_keys, overrides}, Command::study).setup;
}

/// The names of the keys that an override changes.
std::string changed_keys(const std::string& change) {
  const auto keys = [](const Case& setup) {
    return std::map<std::string, std::optional<std::string>>{
        {"jacobian", setup.model.physics->key(false)},
        {"readings", setup.model.physics->key(true)},
        {"matrices", setup.model.boundary.key(false)},
        {"loads", setup.model.boundary.key(true)},
        {"mesh", adaptation_key(setup)}};
  };
  const auto before = keys(changed_by({}));
  std::vector<std::string> names;
  for (const auto& [name, key] : keys(changed_by({change}))) {
    if (key != before.at(name)) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, " "));
}

TEST(Keys, FollowTheMaterials) {
  for (const char* change :
       {"model.conductivity.ambient=5", "model.conductivity.source=5",
        "model.conductivity.dirichlet=5", "model.conductivity={ambient=2, source=1, dirichlet=3}",
        "model.capacity=1.0000000000000002", "model.capacity=1 + x"}) {
    EXPECT_EQ(changed_keys(change), "jacobian mesh readings") << change;
  }
}

TEST(Keys, FollowTheKindsOfBoundaryAndTheTransfer) {
  for (const char* change :
       {"model.boundary.ambient.robin.ambient=5", "model.boundary.ambient.robin=1",
        "model.boundary.left={neumann=1}", "model.boundary.right.neumann=1"}) {
    EXPECT_EQ(changed_keys(change), "loads matrices mesh") << change;
  }
}

TEST(Keys, OfMatricesIgnoreSourcesAndBoundaryValues) {
  EXPECT_EQ(changed_keys("model.source=5"), "mesh readings");
  for (const char* change : {"model.boundary.ambient.ambient=5", "model.boundary.left.dirichlet=x",
                             "model.boundary.rest.neumann=5"}) {
    EXPECT_EQ(changed_keys(change), "loads mesh") << change;
  }
}

TEST(Keys, OfTheMeshFollowItsOptionsAndTheTime) {
  for (const char* change : {"mesh.upper=[2, 1]", "mesh.lower=-1", "mesh.cells=3", "mesh.size=0.1",
                             "mesh.degree=2", "mesh.tolerance=1e-3", "model.time=0.2"}) {
    EXPECT_EQ(changed_keys(change), "mesh") << change;
  }
}

TEST(Keys, IgnoreSpellingAndWhatComesAfterTheModel) {
  for (const char* change :
       {"model.capacity=1.0", "model.conductivity={source=2, dirichlet=3.0, ambient=1}", "seed=1",
        "prior.alpha=3", "data.sigma=1", "truth.points=99", "inference.method=pcn",
        "output.level=0.5"}) {
    EXPECT_EQ(changed_keys(change), "") << change;
  }
}

TEST(Keys, OfTheMeshExistOnlyForASeries) {
  EXPECT_NE(adaptation_key(changed_by({})), std::nullopt);
  EXPECT_EQ(adaptation_key(changed_by({"prior={kind='regions'}"})), std::nullopt);
}

// The conductivity's Jacobian is linear in the state, which the source drives.
TEST(Keys, OfPoissonsJacobianFollowTheSource) {
  EXPECT_NE(changed_by({"model={kind='poisson', source=1}"}).model.physics->key(false),
            changed_by({"model={kind='poisson', source=2}"}).model.physics->key(false));
}

// Plain concatenation would confuse 1 and 11 with 11 and 1, or a region's name with a value.
TEST(Keys, DifferForEveryChoiceOfFields) {
  const std::vector<std::string> fields{"1", "11", "{1=1}", "{1=11}", "{11=1}", "{1=1, 11=1}"};
  std::set<std::optional<std::string>> keys;
  for (const std::string& conductivity : fields) {
    for (const std::string& capacity : fields) {
      for (const std::string& source : fields) {
        keys.insert(changed_by({"model.conductivity=" + conductivity, "model.capacity=" + capacity,
                                "model.source=" + source})
                        .model.physics->key(true));
      }
    }
  }
  EXPECT_EQ(keys.size(), fields.size() * fields.size() * fields.size());
}

}  // namespace
}  // namespace eigenbayes::detail
