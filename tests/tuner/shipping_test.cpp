// The commands that take a database to a deployment. tests/journey runs them in a row.
#include <fcntl.h>
#include <sys/ioctl.h>
#include "api/operations.hpp"
#include "base/error.hpp"
#include "cache/samples.hpp"
#include "cuda/cuda.hpp"
#include "cuda/target.hpp"
#include "matmul/call/request.hpp"
#include "shell.hpp"
#include "store/records.hpp"

namespace tuned {
namespace {

using internal::DeviceInfo;

const DeviceInfo kHopper{"NVIDIA H200", "sm_90a", 132, 227 << 10, 90, 50 << 20, 1.98, 4800};
const DeviceInfo kAmpere{"NVIDIA A100", "sm_80", 108, 163 << 10, 80, 40 << 20, 1.41, 2000};

internal::Problem int32_problem(const std::string& shape) {
  return internal::built_in_operations().front()->parse({{"dtype", "int32"}, {"shape", shape}});
}

/// The keys under which a call on this GPU looks for its fallback.
Texts fallback_keys(const DeviceInfo& device, const internal::Problem& problem) {
  const internal::Variant variant = problem.operation->fallback(problem, device);
  const internal::Plan plan = variant.strategy->plan(problem, device, variant.config, 0).value();
  Texts keys;
  keys.reserve(plan.kernels.size());
  for (const auto& source : plan.kernels)
    keys.push_back(kernel_key(internal::cuda::compiler_target(device.architecture), source));
  return keys;
}

/// What a search of this release could have left, in which the fallback won.
cache::Record fresh_record(const DeviceInfo& device, const internal::Problem& problem) {
  const internal::Variant variant = problem.operation->fallback(problem, device);
  return {.device = device_key(device),
          .problem = problem_key(problem),
          .candidates = {{to_string(variant), 10, "", fingerprint(variant, problem, device)}},
          .fallback = to_string(variant),
          .created_us = 1,
          .compiler = "",
          .traits = device_traits(device),
          .cubins = fallback_keys(device, problem)};
}

cache::Record fresh_record(const DeviceInfo& device, const std::string& shape) {
  return fresh_record(device, int32_problem(shape));
}

bool has_nvrtc() {
  try {
    return !internal::cuda::compiler_version().empty();
  } catch (const Error&) {
    return false;
  }
}

/// a.db, with a record of each of two GPUs and of a user's kernel, a probe, and misses.
struct Calibrated : Shell {
  Calibrated() {
    own.problem.operation = "blur";
    for (const cache::Record& record : {hopper, ampere, own}) store(record);
    cache::Database database(home / "a.db", cache::kWritable);
    database.add_probe({hopper.device, 1, {{"copy", "gb_per_s", 4000}, {"int32_multiply_add", "tera_per_s", 16}}});
    database.add_cubins({{{"unused", "code"}}});
    database.add_misses(
        {{{hopper.device, hopper.problem, 5}, {ampere.device, hopper.problem, 7}, {ampere.device, own.problem, 2}}});
  }

  void store(const cache::Record& record) const {
    std::vector<cache::Cubin> cubins;
    cubins.reserve(record.cubins.size());
    for (const std::string& key : record.cubins) cubins.push_back({key, "the code of " + key});
    cache::Database(home / "a.db", cache::kWritable).add(record, cubins);
  }

  [[nodiscard]] cache::Contents rows(const std::string& name) const {
    return cache::Database(home / name, cache::kReadOnly).contents();
  }

  /// Of a command that ends with this status, and says this on stderr.
  void check_says(const std::string& arguments, int status, const char* message) const {
    const Outcome outcome = run(arguments);
    CHECK_MESSAGE(outcome.status == status, arguments);
    CHECK(outcome.err.c_str() == Contains(message));
  }

  cache::Record hopper = fresh_record(kHopper, "256x256x256");
  cache::Record ampere = fresh_record(kAmpere, "512x256x256");
  cache::Record own = cache::sample_record();
};

TEST_CASE_FIXTURE(Calibrated, "a merge carries every row, is repeatable, and changes nothing if one input is bad") {
  CHECK(json("merge a.db a.db --db b.db")["probes"] == 2);
  CHECK(run("merge a.db b.db --db b.db").status == 0);
  CHECK(rows("b.db") == rows("a.db"));
  testing::write_file(home / "empty.db", "");
  check_fails("merge a.db empty.db --db c.db", 1, "'empty.db': it is empty");
  check_fails("merge a.db absent.db --db c.db", 1, "No such file");
  check_fails("merge --db c.db", 2, "IN");
  check_fails("merge a.db --device cpu", 2, "--device");
  CHECK(home.file_count() == 3);
}

TEST_CASE_FIXTURE(Calibrated, "an export has what a deployment needs, of the chosen devices") {
  CHECK(run("export all.db --db a.db").status == 0);
  const cache::Contents all = rows("all.db");
  CHECK(all.records == rows("a.db").records);
  CHECK(all.cubins.size() == rows("a.db").cubins.size() - 1);
  CHECK((all.misses.empty() && all.probes.size() == 1));
  CHECK(run("verify --db all.db").out.c_str() == Contains("skipped  blur"));

  for (const char* device : {"a100", "sm_80"}) {
    CHECK(run(std::string("export all.db --db a.db --device ") + device).status == 0);
    CHECK(rows("all.db").records == std::vector{ampere});
    CHECK((rows("all.db").cubins.size() == ampere.cubins.size() && rows("all.db").probes.empty()));
  }
  CHECK(home.file_count() == 2);
}

TEST_CASE_FIXTURE(Calibrated,
                  "a merge keeps the cubins of the older CUDA, and verify names the driver that they need") {
  std::vector<cache::Cubin> later;
  later.reserve(hopper.cubins.size());
  for (const std::string& key : hopper.cubins) later.push_back({key, "Cuda compilation tools, release 13.0, V13.0.88"});
  cache::Database(home / "13.db", cache::kWritable).add(hopper, later);
  CHECK(run("verify --db 13.db").out.c_str() == Contains("580, for CUDA 13"));
  cache::Database(home / "13.db", cache::kWritable).add(ampere, {{{ampere.cubins.at(0), "older code"}}});
  CHECK(run("verify --db 13.db --device a100").out.c_str() == Contains("525, for CUDA 12"));
  for (const char* command : {"merge a.db 13.db --db b.db", "merge 13.db a.db --db c.db"})
    REQUIRE(run(command).status == 0);
  for (const char* command : {"verify --db b.db", "verify --db c.db"})
    CHECK(run(command).out.c_str() == Contains("525, for CUDA 12"));
}

TEST_CASE_FIXTURE(Calibrated, "an export that fails leaves the earlier file, and no other") {
  testing::write_file(home / "letter", "Dear reader");
  REQUIRE(run("export out.db --db a.db").status == 0);
  const std::string bytes = testing::read_file(home / "out.db");
  check_fails("export letter --db a.db", 1, "not an SQLite database");
  check_fails("report letter --db a.db", 1, "left as it is");
  check_fails("report a.db --db a.db", 1, "left as it is");
  check_fails("export ./a.db --db a.db", 2, "made from");
  check_fails("export . --db a.db", 1, "not a regular file");
  check_fails("export out.db --db a.db --device a100 --device h299", 1, "'h299'");
  check_fails("export out.db --db a.db --arch hopper", 2, "'hopper'");
  check_fails("export out.db --db a.db --arch sm_10", 1, "");
  environment = "ulimit -f 16 &&";
  check_fails("export out.db --db a.db", 1, "database");
  CHECK(testing::read_file(home / "out.db") == bytes);
  CHECK(testing::read_file(home / "letter") == "Dear reader");
  CHECK(home.file_count() == 3);
}

TEST_CASE_FIXTURE(Calibrated, "--arch adds the cubins that such a GPU asks for at any size, and they last" *
                                  doctest::skip(!has_nvrtc())) {
  const DeviceInfo ada{"NVIDIA L4", "sm_89", 58, 99 << 10, 89};
  check_says("export out.db --db a.db --arch 8.9", 0, "skipped by --arch: blur");
  for (const char* command :
       {"prune --db out.db", "merge out.db --db b.db", "export c.db --db b.db", "verify --db c.db"}) {
    CHECK(run(command).status == 0);
  }
  for (const std::string& key : fallback_keys(ada, int32_problem("8000x64x20"))) {
    CHECK(cache::Database(home / "c.db", cache::kReadOnly).cubin(key).value_or("").starts_with("\177ELF"));
  }
  CHECK(rows("c.db").records.size() == 3);
}

TEST_CASE_FIXTURE(Calibrated,
                  "an export serves alpha = 0, and the copy that follows an overlap" * doctest::skip(!has_nvrtc())) {
  using namespace internal::matmul;
  const auto square = [](internal::DType type) { return dense_operand(type, placeholder_address(), 64, 64); };
  const Operand bytes = square(internal::DType::int8).transposed();
  const Request product{.a = bytes, .b = bytes, .c = square(internal::DType::uint64), .modulus = 1001};
  Request scaling = product;
  scaling.alpha = {TUNED_SCALAR_SIGNED, {0}};
  Request copy = scaling;
  copy.modulus = 0;

  store(fresh_record(kHopper, canonicalize(product).value().problem));
  REQUIRE(run("export out.db --db a.db --device h200").status == 0);
  REQUIRE(run("prune --db out.db").status == 0);
  for (const Request& request : {scaling, copy}) {
    const std::string key = fallback_keys(kHopper, canonicalize(request).value().problem).at(0);
    CHECK(cache::Database(home / "out.db", cache::kReadOnly).cubin(key).value_or("").starts_with("\177ELF"));
  }
}

TEST_CASE_FIXTURE(Calibrated, "an export or a merge that is killed leaves whole files") {
  REQUIRE(run("export out.db --db a.db").status == 0);
  const cache::Contents exported = rows("out.db");
  for (int delay_ms = 2; delay_ms <= 40; delay_ms += 2) {
    std::filesystem::copy_file(home / "out.db", home / "b.db", std::filesystem::copy_options::overwrite_existing);
    environment = fmt::format("timeout --signal KILL {}", delay_ms * 1e-3);
    static_cast<void>(run("export out.db --db a.db"));
    static_cast<void>(run("merge a.db --db b.db"));
    CHECK(rows("out.db") == exported);
    const std::size_t misses = cache::Database(home / "b.db", cache::kWritable).contents().misses.size();
    CHECK((misses == 0 || misses == 3));
    std::filesystem::remove(home / "b.db-journal");
  }
}

TEST_CASE_FIXTURE(Calibrated, "what a background left unfinished fails the audit, and is not exported") {
  cache::Record begun = fresh_record(kHopper, "64x64x64");
  begun.complete = false;
  SUBCASE("under way") { begun.candidates[0].note = "so far: timed"; }
  SUBCASE("disturbed") { begun.candidates[0].note = "timed beside other work"; }
  store(begun);
  check_says("verify --db a.db", 1, "unfinished");
  check_says("export out.db --db a.db", 0, "unfinished");
  CHECK(rows("out.db").records.size() == 3);
  check_says("list --db a.db", 0, "run: tuner --device all --misses --db ");

  cache::Record cut_short = fresh_record(kHopper, "64x64x64");
  cut_short.complete = false;
  cut_short.created_us = 0;
  store(cut_short);
  CHECK(run("export out.db --db a.db").err.empty());
  CHECK(rows("out.db").records.size() == 4);
}

TEST_CASE_FIXTURE(Calibrated, "the command that finishes a CPU's problems names its threads") {
  cache::Database(home / "a.db", cache::kWritable)
      .add_misses({{{{"Some CPU, 999 threads", "x86-64", 999}, hopper.problem, 1}}});
  check_says("list --db a.db", 0, "run: TUNED_THREADS=999 tuner --device cpu --misses");
}

TEST_CASE_FIXTURE(Calibrated, "a stale record is marked, fails the audit, is not exported, and is pruned") {
  cache::Record stale = fresh_record(kHopper, "64x64x64");
  const char* cause = "would run other code";
  stale.cubins = {"of the old code"};
  SUBCASE("other code") { stale.candidates[0].fingerprint = "old"; }
  SUBCASE("outside its space") {
    stale.candidates[0].variant = "native{tile_m=7}";
    cause = "native{tile_m=7} is no variant";
  }
  store(stale);
  cache::Record newer = hopper;  // of another release, which does not hide the fresh one
  newer.created_us = 2;
  newer.candidates[0].fingerprint = "other";
  store(newer);

  const Json listed = json("list --db a.db --device h200");
  CHECK(Json{listed[0]["stale"], listed[1]["stale"], listed[2]["stale"]} == Json{nullptr, true, false});
  check_says("verify --db a.db", 1, cause);
  check_says("export out.db --db a.db", 0, "stale: matmul int32 64x64x64");
  CHECK(rows("out.db").records.size() == 3);

  CHECK(run("prune --db a.db").out == "dropped from 'a.db': 2 records, 2 cubins, 1 miss\n");
  CHECK(rows("a.db").records == rows("out.db").records);
  CHECK(rows("a.db").cubins == rows("out.db").cubins);
  CHECK(run("verify --db a.db").status == 0);
  CHECK(run("prune --db a.db").out == "dropped from 'a.db': nothing\n");
}

TEST_CASE_FIXTURE(Calibrated, "a row that fails its checksum is named by every command, until it is pruned") {
  const auto change = [&](const std::string& sql) { cache::Prompt(home / "a.db").run(sql); };
  SUBCASE("a cubin") { change("UPDATE cubins SET image = image || 'x' WHERE key = '" + ampere.cubins[0] + "'"); }
  SUBCASE("a record") { change("UPDATE records SET created_us = 9 WHERE extent0 = 512"); }
  SUBCASE("a probe") { change("UPDATE probes SET value = 1"); }
  for (const char* command : {"verify", "list", "export out.db", "report out.html", "merge a.db"}) {
    check_says(std::string(command) + " --db a.db", 1, "fails its checksum");
  }
  check_says("prune --db a.db", 0, "fails its checksum");
  CHECK(run("verify --db a.db").status == 0);
  CHECK(home.file_count() == 1);
}

TEST_CASE_FIXTURE(Calibrated, "a file that is cut short, random or newer is named by every command, and not changed") {
  const std::string path = home / "a.db";
  SUBCASE("cut short") { testing::write_file(path, testing::read_file(path).substr(0, 9000)); }
  SUBCASE("random") { testing::write_file(path, testing::read_file(TUNER_PATH).substr(5000, 8192)); }
  SUBCASE("newer") { cache::Prompt(path).run("PRAGMA user_version = 2"); }
  const std::string bytes = testing::read_file(path);
  for (const char* command :
       {"verify", "prune", "export b.db", "report b.html", "merge a.db", "--device cpu --misses"}) {
    check_fails(std::string(command) + " --db a.db", 1, "'a.db': it is");
  }
  CHECK(testing::read_file(path) == bytes);
  CHECK(home.file_count() == 1);
}

TEST_CASE_FIXTURE(Calibrated, "coverage is asked of every chosen device") {
  testing::write_file(home / "w.json", R"({"dtype": "int32", "shape": "256x256x256"})");
  check_says("verify --db a.db --workload w.json", 1, "missing: matmul int32 256x256x256 on NVIDIA A100");
  CHECK(run("verify --db a.db --workload w.json --device h200").status == 0);
  check_says("verify --db a.db --device cpu", 1, "no record of this device");
  check_says("verify", 1, "no tuned problem");
}

TEST_CASE_FIXTURE(Calibrated, "misses are listed until they are served, and a CPU leaves those of GPUs alone") {
  const Json listed = json("list --misses --db a.db");
  CHECK(Json{listed.size(), listed[0]["calls"], listed[1]["operation"]} == Json{2, 7, "blur"});
  check_says("--device cpu --misses --db a.db", 0, "skipped blur");
  CHECK(json("--device cpu --misses --db a.db").empty());
}

TEST_CASE_FIXTURE(Calibrated, "text from a database stays text in a report") {
  const std::string markup = "\"'></title></svg><script>alert(1)</script>";
  cache::Record record = cache::sample_record();
  record.device = {markup, markup, 1, 0};
  record.problem = {markup, markup, {}, markup, markup};
  record.candidates = {{markup, 0, markup, ""}, {"<b>", 1e300, "", ""}};
  store(record);
  REQUIRE(run("report out.html --db a.db").status == 0);
  const std::string page = testing::read_file(home / "out.html");
  CHECK(page.c_str() == Contains("&#34;&#39;&#62;&#60;/title&#62;&#60;/svg&#62;&#60;script&#62;"));
  CHECK(page.c_str() == Contains("10% of arithmetic"));  // 256^3 products at 16e12 a second, of 10 us
  for (const char* absent : {"<script", "><b><", "\"nan", "\"-nan", "\"inf", "http:", "https:"}) {
    CHECK_MESSAGE(page.find(absent) == std::string::npos, std::string(absent));
  }
}

const std::string kThreeProblems = "--device cpu --dtype int8 --shape 2x2x2 --shape 3x3x3 --shape 4x4x4 --db a.db";

TEST_CASE_FIXTURE(Shell, "shards split the problems, and take their rank from the innermost launcher") {
  CHECK(problems(kThreeProblems + " --shard 0/2") == Texts{"int8 2x2x2", "int8 4x4x4"});
  CHECK(problems(kThreeProblems + " --shard 3/4").empty());
  for (const char* launcher :
       {"SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0 SLURM_NTASKS=1 PMI_RANK=1 PMI_SIZE=3"}) {
    environment = launcher;
    CHECK(problems(kThreeProblems + " --shard auto") == Texts{"int8 3x3x3"});
  }
  CHECK(problems("list --db a.rank1.db") == Texts{"int8 3x3x3"});
  CHECK(problems("list --db a.db").size() == 2);

  environment = "PMI_RANK=2 PMI_SIZE=2";
  check_fails(kThreeProblems + " --shard auto", 2, "PMI_RANK is '2'");
  environment = "SLURM_PROCID=0 SLURM_NTASKS=4";  // a batch script without srun
  check_fails(kThreeProblems + " --shard auto", 2, "start tuner with srun");
  environment = "PMI_RANK= SLURM_PROCID= OMPI_COMM_WORLD_RANK=";
  check_fails(kThreeProblems + " --shard auto", 2, "finds no rank");
  for (const char* flag : {"--shard 2/2", "--shard 1", "--shard 0/0", "--budget 0", "--budget nan", "--budget 5m"}) {
    check_fails(kThreeProblems + " " + flag, 2, " takes ");
  }
}

TEST_CASE_FIXTURE(Shell, "an export replaces an earlier one, but no record that only the destination has") {
  REQUIRE(run("--device cpu --dtype int8 --shape 2x2x2 --db app.db").status == 0);
  REQUIRE(run("--device cpu --dtype int8 --shape 3x3x3 --db source.db").status == 0);
  check_fails("export app.db --db source.db", 1, "holds 1 record that the source lacks");
  CHECK(problems("list --db app.db") == Texts{"int8 2x2x2"});
  CHECK(run("export app.db --db source.db --force").status == 0);
  REQUIRE(run("--device cpu --dtype int8 --shape 3x3x3 --db source.db --force").status == 0);
  CHECK(run("export app.db --db source.db").status == 0);
  CHECK(problems("list --db app.db") == Texts{"int8 3x3x3"});
}

TEST_CASE_FIXTURE(Shell, "a path that the shell has left alone may begin with the home folder") {
  REQUIRE(run("--device cpu --dtype int8 --shape 2x2x2 '--db=~/x.db'").status == 0);
  environment = "TUNED_DB='~/x.db'";
  REQUIRE(run("export '~/y.db'").status == 0);
  CHECK(problems("list --db y.db") == Texts{"int8 2x2x2"});
  CHECK(home.file_count() == 2);
}

TEST_CASE_FIXTURE(Shell, "the CPU keeps to the threads that the environment allows") {
  for (const char* limit : {"OMP_NUM_THREADS=1", "OMP_NUM_THREADS=1,8", "OMP_NUM_THREADS=8 TUNED_THREADS=1"}) {
    environment = limit;
    CHECK(json("--device cpu --dtype int8 --shape 2x2x2").at(0)["processors"] == 1);
  }
  environment = "TUNED_THREADS=all";
  check_fails("--device cpu --dtype int8 --shape 2x2x2", 1, "TUNED_THREADS is 'all'");
}

TEST_CASE_FIXTURE(Shell, "on a terminal a table fits, and loses no cell") {
  const std::string variant = json("--device cpu --dtype int8 --shape 2x2x2").at(0)["variant"];
  for (const char* command : {"--device cpu --dtype int8 --shape 2x2x2", "list", "explain", "verify", "devices"}) {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    REQUIRE((grantpt(terminal) == 0 && unlockpt(terminal) == 0));
    const winsize size{.ws_row = 24, .ws_col = 80};
    ioctl(terminal, TIOCSWINSZ, &size);
    REQUIRE(run(std::string(command) + " >" + ptsname(terminal)).status == 0);
    std::string shown(1 << 16, '\0');
    shown.resize(std::max<ssize_t>(read(terminal, shown.data(), shown.size()), 0));
    close(terminal);

    CAPTURE(shown);
    std::istringstream lines(shown);
    for (std::string line; std::getline(lines, line, '\r');) CHECK(line.size() <= 81);
    std::erase_if(shown, [](char letter) { return std::isspace(letter) != 0; });
    if (command == std::string("list")) CHECK(shown.c_str() == Contains(variant.c_str()));
  }
}

TEST_CASE_FIXTURE(Shell, "verify runs the winners again, and fails for one that is too slow") {
  REQUIRE(run("--device cpu --dtype int8 --shape 2x2x2 --db a.db").status == 0);
  CHECK(json("verify --db a.db --device cpu").at(0)["status"] == "ok");
  CHECK(run("verify --db a.db --device cpu --tolerance 1e-9").out.c_str() == Contains("slower"));
  check_fails("verify --db a.db --tolerance 2", 2, "--device");
}

}  // namespace
}  // namespace tuned
