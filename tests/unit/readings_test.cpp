#include <fmt/format.h>

#include <fstream>

#include "config/case_file.hpp"
#include "problem/case.hpp"
#include "problem/histories.hpp"
#include "problem/simulated_table.hpp"
#include "support.hpp"

namespace eigenbayes::detail {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view rod = R"(
mesh.shape = "interval"
model = { kind = "heat", conductivity = 1 }
prior.alpha = 2
[data]
file = "log.csv"
sigma = 0.1
)";

/// Reads tables as a case on a rod does. `keys` continue its [data].
class Readings : public testing::Test {
 protected:
  void write(std::string_view name, std::string_view text) const {
    world().on_root([&] { std::ofstream(folder / name, std::ios::binary) << text; });
  }

  void load(std::string_view keys, bool with_values = true) {
    setup = parse_case({folder / "case.toml", std::string(rod).append(keys)}, Command::run).setup;
    log.clear_warnings();
    data =
        read_measurements({setup->data, true, {}, {}, setup->origin}, 1, with_values, world(), log);
    histories = read_histories(setup->histories, setup->data, data, world(), log);
  }

  void read(std::string_view table, const std::string& keys) {
    write("log.csv", table);
    load(keys);
  }

  testing::AssertionResult refuses(std::string_view table, const std::string& keys,
                                   const Names& parts) {
    return is_refused([&] { read(table, keys); }, parts);
  }

  bool warns(std::string_view words) const {
    return world().any(std::ranges::any_of(log.warnings(), [&](const std::string& warning) {
      return warning.find(words) != std::string::npos;
    }));
  }

  static std::string log_of(const Names& times) {
    std::string text = "Time\tA\n";
    for (const std::string& time : times) text += time + "\t1\n";
    return text;
  }

  const std::string one = "sensors = { A = 0.25 }\n";
  const std::string two = "sensors = { A = 0.25, B = 0.5 }\n";
  SharedFolder folder;
  Log log;
  std::shared_ptr<const Case> setup;
  Measurements data;
  std::vector<KnownHistory> histories;
};

TEST_F(Readings, TakeAColumnASensorInAnyDress) {
  const std::vector<std::pair<std::string, std::string>> forms{
      {"t,A,B\n0,1,2\n90,3,4\n", two},
      {"Rig 4\nDate,2026-03-31\n\nTime [s];A (°C);B/C\n0;1,0;2\n90;3;4,0\n", two},
      {"time_s,T,a °C,\"B, K\"\n0,9,1,2\n90,9,3,4\n", two},
      {"Date,Time,A,B\n31/03/2026,23:59:00,1,2\n01/04/2026,00:00:30,3,4\n", two},
      {"Datum;Zeit;A;B\n31.03.2026;23:59:00;1;2\n01.04.2026;00:00:30;3;4\n", two + "columns.t = 1"},
      {"Zeit;Datum;A;B\n23:59:00;31.03.26;1;2\n00:00:30;01.04.26;3;4\n",
       two + "columns = { t = 'Zeit', date = 'Datum' }"},
      {"Timestamp A B\n2026-03-31 23:59:00 1 2\n2026-04-01 00:00:30 3 4\n", two},
      {"TOA5,CR1000\nTIMESTAMP,RECORD,A,B\nTS,RN,W/m2,Deg C\n,,Avg,Avg\n"
       "\"2026-03-31 23:59:00\",0,1,2\n\"2026-04-01 00:00:30\",1,3,4\n",
       two},
      {"0,1,2\n90,3,4\n", "sensors = { 2 = 0.25, 3 = 0.5 }\ncolumns.t = 1"},
      {"2 sensors\n# a b c\n0 1 2\n90 3 4\n", "sensors = { 2 = 0.25, 3 = 0.5 }\ncolumns.t = 1"},
      {"Rig 4\nwhen,p,q\n0,1,2\n90,3,4\n", "sensors = { 2 = 0.25, 3 = 0.5 }\ncolumns.t = 1"},
      {"Time,p,q\n0,1,2\n90,3,4\n", "sensors = { 2 = 0.25, 3 = 0.5 }"},
      {"Time,1,2\n0,1,2\n90,3,4\n", "sensors = { 1 = 0.25, 2 = 0.5 }"},
      {"when,1,2\n0,1,2\n90,3,4\n", "sensors = { 1 = 0.25, 2 = 0.5 }\ncolumns.t = 1"},
      {"t,A,B\n0,1,2\n90,3,4\n", "sensors = { A = 25, B = [50] }\nscale = 0.01"},
      {"t,A,B\n1700000000.1,1,2\n1700000090.1,3,4\n", two + "start = 1700000000.1"},
      {"t,A,B\n1700000000,1,2\n1700000090,3,4\n", two + "time_format = '%s'"},
      {"t,X_cm,T\n0,25,1\n0,50,2\n90,25,3\n90,50,4\n",
       "columns = { x = 'X_cm', t = 1, value = 'T' }\nscale = 0.01"},
      {"0.25,0,1\n0.5,0,2\n0.25,90,3\n0.5,90,4\n", "columns = { x = 1, t = 2, value = 3 }"},
      {"date,x/m,value\n9:00:00,0.25,1\n9:00:00,0.5,2\n9:01:30,0.25,3\n9:01:30,0.5,4\n", ""}};
  for (const auto& [table, keys] : forms) {
    SCOPED_TRACE(table);
    EXPECT_NO_THROW(read(table, keys));
    EXPECT_EQ(data.values, (Vector{1, 2, 3, 4}));
    EXPECT_EQ(data.times, (Vector{0, 0, 90, 90}));
    EXPECT_EQ(data.sensor, (std::vector{0, 1, 0, 1}));
    EXPECT_EQ(data.points, (std::vector<Point>{{0.25}, {0.5}, {0.25}, {0.5}}));
    EXPECT_FALSE(warns(""));

    // What is simulated for the same keys is read back.
    load(keys, false);
    world().on_root([&] {
      write_table(folder / "log.csv", simulated_table(data, {5, 6, 7, 8}, 1, setup->data, {}));
    });
    EXPECT_NO_THROW(load(keys));
    EXPECT_EQ(data.values, (Vector{5, 6, 7, 8}));
    EXPECT_EQ(data.times, (Vector{0, 0, 90, 90}));
  }
}

TEST_F(Readings, CountTimestampsInSeconds) {
  struct Pair {
    std::string first, second;
    double seconds;
    std::string format;
  };
  const std::vector<Pair> pairs{
      {"2026-03-31T23:59:59.9", "2026-04-01T00:00:00", 0.1},
      {"2024-02-28", "2024-03-01 00:01", 2 * 86400 + 60},
      {"2026-10-25T02:59:00+02:00", "2026-10-25T02:00:00+0100", 60},
      {"2026-01-01 00:00:00Z", "2025-12-31 23:30:00 -01:00", 1800},
      {"3/31/2026 11:59:00 PM", "4/1/2026 12:01 am", 120},
      {"12/04/2026 12:00", "13/04/2026 12:00", 86400},
      {"31.03.2026 12:00:00,25", "31.03.2026 24:00:00", 43199.75},
      {"31-MAR-2026 12:00", "01-Apr-2026 12:00", 86400},
      {"March 31, 2026 12:00", "April 1, 2026 12:00", 86400},
      {"03/31/2026 12:00:00:125", "03/31/2026 12:00:01:000", 0.875},
      {"00:00,0", "01:30,5", 90.5},
      {"20260331T235959", "20260401T000001", 2},
      {"0:00:00", "100:00:01.5", 360001.5},
      {"00:00.0", "01:30.5", 90.5},
      {"03/04/2026", "04/04/2026", 86400, "%d/%m/%Y"},
      {"03/04/26 10:00:00.5", "04/04/26 10:00:01.0", 31 * 86400 + 0.5, "%m/%d/%y %H:%M:%S.%f"},
      {"12:30", "12:31", 60, "%H:%M"},
      {"20260331235959", "20260401000001", 2, "%Y%m%d%H%M%S"}};
  for (const auto& [first, second, seconds, format] : pairs) {
    SCOPED_TRACE(first);
    EXPECT_NO_THROW(read(log_of({first, second}),
                         format.empty() ? one : fmt::format("{}time_format = '{}'", one, format)));
    EXPECT_EQ(data.times, (Vector{0, seconds}));
  }
}

TEST_F(Readings, RefuseADoubtfulTimeWithItsLine) {
  const std::vector<std::pair<Names, Names>> columns{
      {{"04/04/2026 23:00", "05/04/2026 01:00"},
       {"log.csv:3:", "2026-04-05", "2026-05-04", "data.time_format = \"%d/%m/%Y\""}},
      {{"26-03-31 10:00"}, {"log.csv:2:", "could be"}},
      {{"12:30", "12:31"}, {"log.csv:2:", "%H:%M", "%M:%S"}},
      {{"23:59:59", "00:00:00"}, {"log.csv:3:", "backwards"}},
      {{"2026-10-25 02:59", "2026-10-25 02:00"}, {"log.csv:3:", "backwards, by 3540"}},
      {{"0", "2", "1"}, {"log.csv:4:", "backwards"}},
      {{"2026-02-28", "2026-02-29"}, {"log.csv:3:", "2026-02-29"}},
      {{"2026-02-28 10:00", "2026-02-28 10:60"}, {"log.csv:3:"}},
      {{"2026-02-28 10:00", "2026-02-28 25:00"}, {"log.csv:3:"}},
      {{"2026-02-28 10:00", "2026-02-28 12:00Z"}, {"log.csv:3:"}},
      {{"2026-02-28 10:00 CET"}, {"log.csv:2:", "time_format"}},
      {{"2026-02-28 10:00", "5"}, {"log.csv:3:"}},
      {{"5", "2026-02-28 10:00"}, {"log.csv:3:"}},
      {{"0", ""}, {"log.csv:3:", "no t"}},
      {{"1700000000", "1700000001"}, {"log.csv:2:", "data.start = 1700000000"}}};
  for (const auto& [times, parts] : columns) EXPECT_TRUE(refuses(log_of(times), one, parts));
  EXPECT_TRUE(refuses(log_of({"31/03 10:00"}), one + "time_format = '%d/%m %H:%M'", {"its year"}));
  EXPECT_TRUE(refuses("x,time,value\n0.1,9:00:05,1\n0.2,9:00:00,1\n0.1,9:00:01,1\n", "",
                      {"log.csv:4:", "since line 2"}));
  read(log_of({"2026-03-31 10:00", "2026-03-31 10:00"}), one);
  EXPECT_TRUE(warns("stands still on line 3"));
}

TEST_F(Readings, LoseOnlyTheReadingInAGap) {
  read("Time,A,B,C\n9:00:00,,,\n9:00:01,NaN,2,\n9:00:02,3,-9999.0\n9:00:03,open,4,\n",
       "sensors = { A = 0.25, B = 0.5, C = 0.75 }\nmissing = [-9999, 'OPEN']");
  EXPECT_EQ(data.values, (Vector{2, 3, 4}));
  EXPECT_EQ(data.times, (Vector{1, 2, 3}));
  EXPECT_EQ(data.sensor, (std::vector{0, 1, 0}));
  EXPECT_EQ(data.sensor_names, (Names{"B", "A"}));
  EXPECT_EQ(data.missing, 9);
  EXPECT_TRUE(warns("all of C"));
  read("x,time,value\n0.5,9:00:00,\n0.5,9:00:01,1\n", std::string());
  EXPECT_EQ(data.times, Vector{1});
}

TEST_F(Readings, TakeSensorsFromAFileOrAColumn) {
  write("sensors.csv", "Sensor;X_mm;sigma;sd\nB;500;0,5;9\nA;250;;9\n");
  read("t,A,B\n0,1,2\n", std::string("sensors = 'sensors.csv'\ncolumns.x = 'X_mm'\nscale = 1e-3"));
  EXPECT_EQ(data.sensor_names, (Names{"A", "B"}));
  EXPECT_EQ(data.sigma, (Vector{0.1, 0.5}));
  EXPECT_EQ(data.points, (std::vector<Point>{{0.25}, {0.5}}));
  read("id,x,t,value\nP,0.5,0,1\nQ,0.5,0,1\nP,0.5,1,1\n", std::string("columns.name = 'id'"));
  EXPECT_EQ(data.sensor, (std::vector{0, 1, 0}));
  EXPECT_EQ(data.sensor_names, (Names{"P", "Q"}));
}

TEST_F(Readings, TellOneColumnWithAUnitFromSeveral) {
  for (const char* table : {"x,y\n1,5\n", "x/m, y/m\n1,5\n", "x (m),y (m)\n1,5\n", "x/m\n1,0\n"}) {
    write("points.csv", table);
    EXPECT_EQ(read_points(TableSource(folder / "points.csv"), 1, world()).points,
              std::vector{Point{1}});
  }
}

TEST_F(Readings, SayWhatToAddForAMissingColumn) {
  EXPECT_TRUE(
      refuses("Rig 4\nTime,TC1 (°C),TC2 (°C)\n0,1,2\n", "",
              {"log.csv:2:", "\"Time, TC1 (°C), TC2 (°C)\"", "sensors = { \"TC1\" = [x], "}));
  EXPECT_TRUE(
      refuses("t,X_cm,Temp\n0,1,2\n", "", {"columns = { x = \"X_cm\", value = \"Temp\" }"}));
  EXPECT_TRUE(refuses("0,1,2\n", "", {"no header", "columns = { x = 1, t = 2, value = 3 }"}));
  EXPECT_TRUE(refuses("t,A,C\n0,1,2\n", two, {"no column \"B\"", "data.sensors.B", "\"t, A, C\""}));
  EXPECT_TRUE(refuses("Zeit,A\n0,1\n", one, {"columns = { t = \"Zeit\" }"}));
  EXPECT_TRUE(refuses("t,A (K),A (V)\n0,1,2\n", one, {"two columns are named A"}));
  EXPECT_TRUE(refuses("0,1\n", "columns.t = 1\nsensors = { 1 = 0.5 }", {"both t and sensor 1"}));
  EXPECT_TRUE(refuses("0,1\n", "columns.t = 1\nsensors = { 3 = 0.5 }", {"no column \"3\""}));
  EXPECT_TRUE(refuses("#REF!,1,2\n1,2,3\n", "columns.t = 1\nsensors = { 2 = 0.5, 3 = 0.6 }",
                      {"log.csv:1:"}));
  EXPECT_TRUE(refuses("0,x\n1,2\n", "columns.t = 1\nsensors = { 2 = 0.5 }", {"log.csv:1:"}));
  EXPECT_TRUE(
      refuses("t,A\n0,1\n", "sensors = { A = [0, 1] }", {"data.sensors.A", "2 coordinates"}));
  EXPECT_TRUE(refuses("t,A\n0,1\n", one + "columns.value = 2", {"data.columns.value"}));
  EXPECT_TRUE(refuses("t,A\n0,1\n", one + "window = [5, 6]", {"data.window", "t = 0 to 0"}));
}

TEST_F(Readings, PutHistoriesOnTheirClockWhateverTheWindow) {
  write("air.csv", "Zeit;Luft\n31/03/2026 23:59:00;5\n01/04/2026 00:01:00;7\n");
  write("power.csv", "t,P\n0,1\n4,1\n4,0\n9,0\n");
  const std::string keys = one + R"(start = 2026-03-31T23:59:50
    window = [10, 20]
    [history]
    air = { file = "air.csv", column = 2, time_column = "Zeit" }
    heater = { column = "Heater", between = "hold" }
    power = { file = "power.csv", column = "P" }
    typed = { times = [0, 2], values = [1, 5] })";
  write("log.csv",
        "Timestamp,Heater (W),A\n2026-03-31 23:59:45,0,1\n2026-03-31 23:59:55,8,2\n"
        "2026-04-01 00:00:00,,3\n2026-04-01 00:00:10,0,4\n2026-04-01 00:00:20,0,5\n");
  for (const Vector& expected : {Vector{3, 4}, Vector{6, 7}}) {
    load(keys);
    EXPECT_EQ(data.values, expected);
    EXPECT_EQ(data.times, (Vector{10, 20}));
    EXPECT_EQ(histories.at(0).times, (Vector{-50, 70}));
    EXPECT_EQ(histories.at(0).at(10), 6);
    EXPECT_EQ(histories.at(1).times, (Vector{-5, 5, 20, 30}));
    EXPECT_EQ(histories.at(1).at(19), 8);
    EXPECT_TRUE(warns("history.heater has no value on 1 row, from line 4"));
    EXPECT_EQ(histories.at(2).at(3.5), 1);
    EXPECT_EQ(histories.at(2).at(4), 0);
    EXPECT_EQ(histories.at(3).at(1), 3);
    load(keys, false);
    world().on_root([&] {
      write_table(folder / "log.csv",
                  simulated_table(data, {6, 7}, 1, setup->data, setup->histories));
    });
  }
  EXPECT_TRUE(
      is_refused([&] { require_range(histories.at(3), 0, 20); }, {"history.typed", "0 to 2,"}));
  EXPECT_TRUE(refuses("t,A\n0,1\n",
                      one + "[history.air]\nfile = 'air.csv'\ncolumn = 2\ntime_column = 1",
                      {"air.csv:2:", "plain numbers"}));
  EXPECT_TRUE(refuses("t,A\n0,1\n", one + "[history.air]\ncolumn = 'Air'",
                      {"no column \"Air\"", "history.air.column"}));
}

}  // namespace
}  // namespace eigenbayes::detail
