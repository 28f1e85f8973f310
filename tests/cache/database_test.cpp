#include <algorithm>

#include "cache/digest.hpp"
#include "samples.hpp"

namespace tuned::cache {
namespace {

using testing::TemporaryFolder;

TEST_CASE("the digest is BLAKE2b as Python's hashlib has it, on both sides of a block's end") {
  CHECK(Digest().hex() == "cae66941d9efbd404e4d88758ea67670");
  CHECK(Digest().add("abc").add(-2).hex() == "70c76c43f9f196b91ce4406608a9901c");
  CHECK(Digest().add(std::string(119, 'x')).hex() == "3d86cf28999341caa685ab45cfcf1762");
  CHECK(Digest().add(std::string(120, 'x')).hex() == "5200e16c19cefc6ea13557198680947b");
  CHECK(Digest().add(std::string(121, 'x')).hex() == "4b092988de77bc6d46447c0b83d04f6d");
  CHECK(Digest().add(std::string(1000, '\xff')).hex() == "4879ade7a3835c30b6f58abf9ccd8f7f");
  CHECK(Digest().add("ab").add("c").hex() != Digest().add("a").add("bc").hex());
}

TEST_CASE("a record and its cubins come back whole, and reading leaves no trace") {
  const TemporaryFolder folder;
  const std::string path = folder / "odd ?mode=memory#%41'.db";
  const Record record = sample_record();
  Database(path, kWritable).add(record, sample_cubins());
  const std::string bytes = testing::read_file(path);
  REQUIRE(!bytes.empty());

  Database database(path, kReadOnly);
  CHECK(database.records(record.device, record.problem) == std::vector{record});
  CHECK(database.contents().records == std::vector{record});
  CHECK(database.cubin("one") == sample_cubins()[0].image);
  CHECK(!database.cubin("three"));
  CHECK_THROWS_WITH_AS(database.add(record), doctest::Contains("for reading only"), DatabaseError);
  CHECK(testing::read_file(path) == bytes);
  CHECK(folder.file_count() == 1);
  CHECK(Prompt(path).run("SELECT device, operation, dtype, shape, variant, time_us FROM winners") ==
        "NVIDIA H200|matmul|int32|64x2x3|limbs{tile=128}|12.5|");
}

TEST_CASE("a database of format 1 opens whole") {
  const TemporaryFolder folder;
  Prompt(folder / "old.db").run(testing::read_file(INPUTS_FOLDER "/format_1.sql"));
  Database database(folder / "old.db", kWritable);
  CHECK(database.contents() == sample_contents());
  const std::string schema = "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name";
  const Database fresh(folder / "new.db", kWritable);
  CHECK(Prompt(folder / "old.db").run(schema) == Prompt(folder / "new.db").run(schema));
  database.add(sample_record(65));
  CHECK(database.contents().records.size() == 2);
}

TEST_CASE("a database that release 0.1 wrote on a GPU opens whole, and can be added to") {
  const TemporaryFolder folder;
  testing::write_file(folder / "old.db", testing::read_file(INPUTS_FOLDER "/format_1_h200.db"));
  Database database(folder / "old.db", kWritable);
  const Contents contents = database.contents();
  REQUIRE(contents.records.size() == 2);
  CHECK(contents.records[0].candidates.size() + contents.records[1].candidates.size() == 140);
  for (const Record& record : contents.records) {
    CHECK(record.device.name == "NVIDIA H200");
    CHECK(database.records(record.device, record.problem) == std::vector{record});
    CHECK(record.cubins.size() == 2);
    for (const std::string& key : record.cubins) CHECK(database.cubin(key).value_or("").starts_with("\177ELF"));
  }
  database.add(sample_record(), sample_cubins());
  CHECK(database.contents().records.size() == 3);
}

TEST_CASE("each device's newest probe is current, in whatever order they came, and an edited one is refused") {
  const TemporaryFolder folder;
  const DeviceKey device = sample_record().device;
  const Probe older{device, 1, {{"copy", "gb_per_s", 1}}};
  const Probe newer{device, 2, {{"read", "gb_per_s", 4100.1}, {"it's", "latency_ns", 2}}};
  const Probe other{{"Other", "avx2", 2, 0}, 1, older.readings};
  Database first(folder / "first.db", kWritable);
  Database second(folder / "second.db", kWritable);
  CHECK(first.probes().empty());
  for (const Probe& probe : {older, newer, other}) first.add_probe(probe);
  for (const Probe& probe : {other, newer, older, newer}) second.add_probe(probe);
  CHECK(std::ranges::is_permutation(first.probes(), std::vector{newer, other}));
  Prompt prompt(folder / "first.db");
  CHECK(prompt.run("SELECT * FROM probes") == Prompt(folder / "second.db").run("SELECT * FROM probes"));

  CHECK_THROWS_AS(first.add_probe({device, 3, {}}), DatabaseError);
  CHECK_THROWS_AS(first.add_probe({device, 3, {{"copy", "gb_per_s", 0}}}), DatabaseError);
  prompt.run("UPDATE probes SET value = 5000 WHERE subject = 'read'");
  CHECK_THROWS_WITH(static_cast<void>(first.probes()), doctest::Contains("fails its checksum"));
}

TEST_CASE("new folders are private, an empty file is a new database, and a relative path is no URI") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  Database(folder / "a/b/new.db", kWritable).add(sample_record());
  CHECK(fs::status(folder / "a/b").permissions() == fs::perms::owner_all);

  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  testing::write_file("file:empty.db?mode=ro", "");
  Database database("file:empty.db?mode=ro", kWritable);
  fs::current_path(before);
  database.add(sample_record());
  CHECK(Database(folder / "file:empty.db?mode=ro", kReadOnly).contents().records.size() == 1);
}

TEST_CASE("every part of the device and of the problem's identity sets a record apart") {
  std::vector<Record> records(11, sample_record());
  records[1].device.name += "X";
  records[2].device.architecture = "sm_80";
  records[3].device.processors = 66;
  records[4].device.shared_bytes = 1;
  records[5].problem.operation = "multiply";
  records[6].problem.kind = "dtype=int64";
  for (std::size_t index = 0; index < 4; ++index) records[7 + index].problem.extents[index] += std::int64_t{1} << 40;

  Database database(":memory:", kWritable);
  for (const Record& record : records) {
    CHECK(database.records(record.device, record.problem).empty());
    database.add(record);
  }
  for (const Record& record : records) CHECK(database.records(record.device, record.problem) == std::vector{record});
}

TEST_CASE("the current record is the complete, then the newest one, in whatever order they came") {
  std::vector records{sample_record(64, 1), sample_record(64, 2), sample_record(64, 2), sample_record(64, 3)};
  for (std::size_t index = 0; index < 4; ++index) records[index].candidates[0].time_us = static_cast<double>(index);
  records[3].complete = false;

  std::vector<Record> first_result;
  std::array<std::size_t, 4> order{0, 1, 2, 3};
  do {
    Database database(":memory:", kWritable);
    for (const std::size_t index : order) database.add(records[index]);
    database.add(records[order[0]]);
    if (first_result.empty()) first_result = database.contents().records;
    CHECK(database.contents().records == first_result);
    CHECK(database.records(records[0].device, records[0].problem) == first_result);
    CHECK(database.winners_near(records[0].device, records[0].problem).at(0).time_us ==
          first_result.at(0).winner().time_us);
  } while (std::ranges::next_permutation(order).found);
  REQUIRE(first_result.size() == 4);
  CHECK(first_result[0].created_us == 2);
}

TEST_CASE("winners are found by device or architecture, kind and range") {
  Database database(":memory:", kWritable);
  for (const std::int64_t m : {30, 10, 20}) database.add(sample_record(m));
  std::vector<Record> others(3, sample_record(20));
  others[0].device.name = "NVIDIA H100";
  others[1].device.architecture = "sm_80";
  others[2].problem.kind = "dtype=int64";
  for (const Record& other : others) database.add(other);

  const DeviceKey device = sample_record().device;
  const auto winner = [&](std::int64_t m) { return Winner{device, {m, 2, 3, 1}, "limbs{tile=128}", 12.5, "f1"}; };
  const ProblemKey asked = sample_record(24).problem;
  CHECK(database.winners_near(device, asked) == std::vector{winner(20), winner(30), winner(10)});
  CHECK(database.winners_near(device, asked, {{11, 2, 3, 1}, {20, 2, 3, 1}}) == std::vector{winner(20)});
  CHECK(database.winners_near(device, asked, {.least = {0, 0, 4, 0}}).empty());
  CHECK(database.winners_near("sm_90a", asked).size() == 4);
  CHECK(database.winners_near("sm_75", asked).empty());
}

TEST_CASE("the nearest of 2000 problems is the one that reading them all would find") {
  std::uint64_t state = 1;
  const auto random_extents = [&] {
    Extents extents{1, 1, 1, 1};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      extents[axis] += static_cast<std::int64_t>(state >> 52);
    }
    return extents;
  };
  Contents contents{.records = std::vector(2000, sample_record())};
  for (Record& record : contents.records) record.problem.extents = random_extents();
  Database database(":memory:", kWritable);
  database.merge(contents);

  Record asked = sample_record();
  const auto away = [&](const Record& record) { return distance(record.problem.extents, asked.problem.extents); };
  for (int round = 0; round < 20; ++round) {
    asked.problem.extents = contents.records.at(round).problem.extents;
    for (std::int64_t& extent : asked.problem.extents) extent += extent / (round % 2 == 0 ? 100 : -100);
    const std::vector<Winner> near = database.winners_near(asked.device, asked.problem);
    CHECK(near.at(0).extents == std::ranges::min_element(contents.records, {}, away)->problem.extents);
    CHECK(near.size() <= 16);
  }
}

TEST_CASE("merging gives the same in any order, and when repeated") {
  std::vector<Contents> parts(3, sample_contents());
  parts[1].records = {sample_record(64, 2000), sample_record(5)};
  parts[1].cubins[0].image = "from another compiler";
  parts[1].misses[0].calls = 500;
  parts[2].misses[0].source = "a third place";
  parts[2].fallbacks[0].architecture = "sm_120";

  std::optional<Contents> first;
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    Database database(":memory:", kWritable);
    for (const std::size_t index : order) database.merge(parts[index]);
    if (!first) first = database.contents();
    CHECK(database.contents() == *first);
    for (const Contents& again : {parts[order[0]], *first}) database.merge(again);
    CHECK(database.contents() == *first);
  } while (std::ranges::next_permutation(order).found);
  CHECK(first->records.size() == 3);
  CHECK(first->fallbacks.size() == 2);
  CHECK(first->misses.at(0).calls + first->misses.at(1).calls == 800);
}

TEST_CASE("a file adds up its own misses, and a copy counts for itself") {
  const TemporaryFolder folder;
  const Miss miss = sample_contents().misses[0];
  Database database(folder / "a.db", kWritable);
  for (int round = 0; round < 2; ++round) database.add_misses({&miss, 1});
  CHECK(database.contents().misses.at(0).calls == 600);

  testing::write_file(folder / "b.db", testing::read_file(folder / "a.db"));
  Database copy(folder / "b.db", kWritable);
  copy.add_misses({&miss, 1});
  database.merge(copy.contents());
  CHECK(database.contents().misses.at(0).calls + database.contents().misses.at(1).calls == 900);
}

TEST_CASE("beyond the limit, the least called misses go") {
  const TemporaryFolder folder;
  Database database(folder / "a.db", kWritable);
  const Miss miss = sample_contents().misses[0];
  Prompt prompt(folder / "a.db");
  prompt.run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " +
             std::to_string(Database::kMostMisses) +
             ") INSERT INTO misses SELECT '', '', '', i, 1, 1, 1, '', '', '', i FROM n");
  database.add_misses({&miss, 1});
  CHECK(prompt.run("SELECT count(*), min(calls) FROM misses") == std::to_string(Database::kMostMisses) + "|2|");
}

TEST_CASE("a cubin stays for as long as a record or a fallback needs it") {
  Database database(":memory:", kWritable);
  const Contents contents = sample_contents();
  database.merge(contents);
  database.add_cubins({{{"unused", "code"}}});
  database.remove({}, {});
  CHECK(database.contents() == contents);
  database.remove({.records = contents.records, .misses = contents.misses}, {});
  CHECK(database.contents() ==
        Contents{.cubins = {contents.cubins[1]}, .fallbacks = contents.fallbacks, .probes = contents.probes});
  database.remove({.fallbacks = contents.fallbacks}, {});
  database.compact();
  CHECK(database.contents() == Contents{.probes = contents.probes});
}

TEST_CASE("a record without a usable time is refused") {
  Database database(":memory:", kWritable);
  std::vector<Record> records(3, sample_record());
  records[0].candidates.clear();
  records[1].candidates[0].time_us.reset();
  records[2].candidates[1].time_us = std::numeric_limits<double>::quiet_NaN();
  for (const Record& record : records) CHECK_THROWS_AS(database.add(record, sample_cubins()), DatabaseError);
  CHECK(database.contents().records.empty());
  CHECK(!database.cubin("one"));
}

}  // namespace
}  // namespace tuned::cache
