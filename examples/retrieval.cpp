// Private retrieval from two servers that hold the same database and do not collude. The client splits its choice of
// record into two random-looking vectors; each server multiplies the database by one, and the answers add up to the
// record. The database is constant, so it is prepared: packed at most once, and refreshed when a record changes.
#include <cstdint>
#include <cstdio>
#include <tuned/tuned.hpp>
#include <vector>

#include "example.hpp"

namespace {

constexpr std::int64_t kRecords = 4096;
constexpr std::int64_t kRecordBytes = 1024;
using Bytes = std::vector<std::uint8_t>;
using Words = std::vector<std::uint32_t>;

/// What a server does: uint32 times uint8, modulo 2^32.
Words answer(int device, const tuned::Prepared& database, const Words& query_values) {
  const tuned::Buffer<std::uint32_t> query(device, query_values);
  tuned::Buffer<std::uint32_t> reply(device, kRecordBytes);
  tuned::matmul(tuned::row_major(query.data(), 1, kRecords), database, tuned::row_major(reply.data(), 1, kRecordBytes));
  return reply.download();
}

/// What the client does. A real one would draw its mask from a secure generator.
Words retrieve(int device, const tuned::Prepared& database, std::int64_t index) {
  Words query = random_values<std::uint32_t>(kRecords, static_cast<unsigned>(index));
  const Words masked = answer(device, database, query);
  for (std::uint32_t& word : query) word = -word;
  ++query[index];
  Words record = answer(device, database, query);
  for (std::int64_t at = 0; at < kRecordBytes; ++at) record[at] += masked[at];
  return record;
}

void retrieval(int device) {
  const Bytes records = random_values<std::uint8_t>(kRecords * kRecordBytes, 1);
  tuned::Buffer<std::uint8_t> memory(device, records);
  tuned::Prepared database = tuned::prepare(tuned::row_major(memory.data(), kRecords, kRecordBytes));

  constexpr std::int64_t kWanted = 2718;
  const auto* const original = &records[kWanted * kRecordBytes];
  confirm(retrieve(device, database, kWanted) == Words(original, original + kRecordBytes),
          "the answers add up to the record");

  const Bytes update = random_values<std::uint8_t>(kRecordBytes, 2);
  memory.upload(update, kWanted * kRecordBytes);
  database.refresh_rows(kWanted, 1);
  confirm(retrieve(device, database, kWanted) == Words(update.begin(), update.end()),
          "after an update they add up to the new record");
  std::printf("The packed forms hold %zu bytes; a variant that reads the data in place needs none.\n",
              database.memory_bytes());
}

}  // namespace

int main() { return run_example(retrieval); }
