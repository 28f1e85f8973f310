#include "api/status.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>

namespace tuned::internal {
namespace {

// A plain array needs no memory to report that there is none, and is still there while the program exits.
thread_local std::array<char, 8192> last_error;

tuned_status report(tuned_status status, const char* message) {
  std::size_t length = std::min(std::strlen(message), last_error.size() - 1);
  const auto continues_a_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; };
  while (length > 0 && continues_a_character(message[length])) --length;
  *std::copy_n(message, length, last_error.begin()) = '\0';
  return status;
}

}  // namespace

tuned_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<tuned_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(TUNED_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(TUNED_INTERNAL_ERROR, error.what());
  } catch (...) {
    return report(TUNED_INTERNAL_ERROR, "an exception of unknown type");
  }
}

const char* keep_for_caller(Kept kind, std::string text) {
  // A thread_local string would be gone by the time a static destructor asks for the misses; a key's value is not.
  using Texts = std::array<std::string, static_cast<std::size_t>(Kept::count)>;
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    if (pthread_key_create(&created, [](void* texts) { delete static_cast<Texts*>(texts); }) != 0)
      throw std::bad_alloc();
    return created;
  }();
  auto* texts = static_cast<Texts*>(pthread_getspecific(key));
  if (texts == nullptr) {
    auto created = std::make_unique<Texts>();
    if (pthread_setspecific(key, created.get()) != 0) throw std::bad_alloc();
    texts = created.release();
  }
  return (texts->at(static_cast<std::size_t>(kind)) = std::move(text)).c_str();
}

}  // namespace tuned::internal

const char* tuned_last_error() { return tuned::internal::last_error.data(); }

const char* tuned_version() { return TUNED_VERSION; }
