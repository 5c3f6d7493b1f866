#include "tools/cli/session/message_log.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "vm/support/text.hpp"

namespace tally::cli {
namespace {

constexpr std::size_t kMessagesInTracePart = 50'000;
constexpr std::size_t kJsonBytesInMemory = std::size_t{8} << 20;

std::filesystem::path temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

[[noreturn]] void fail_to_spill() {
  const int cause = errno;
  throw Error(fmt::format("cannot keep the messages for --json in {}: {}. TMPDIR can name another folder",
                          temporary_folder().string(), std::strerror(cause)));
}

/// The file has no name, so it goes with the process however that ends.
std::FILE* open_temporary_file() {
  std::string path = temporary_folder() / "tally-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) fail_to_spill();
  unlink(path.c_str());
  std::FILE* file = fdopen(descriptor, "a+");
  if (file == nullptr) fail_to_spill();
  return file;
}

}  // namespace

void MessageLog::clear() {
  messages_ = 0;
  instructions_ = 0;
  untraced_.clear();
  spilled_.reset();
  json_ = json::Writer(kJsonLayout);
  json_.open_list();
}

void MessageLog::add(const MessageRecord& record) {
  if (options_.json) {
    if (json_.text().size() >= kJsonBytesInMemory) spill_json();
    json_.value(message_json(record));
  }
  if (options_.trace) {
    if (untraced_.size() == kMessagesInTracePart) print_trace_part();
    MessageRecord& kept = untraced_.emplace_back(record);
    kept.call_tree = std::vector<CallNode>();
    kept.prints = std::vector<std::string>();
    kept.detail.reset();
  }
  ++messages_;
  instructions_ += record.instructions;
}

void MessageLog::print_trace_part() {
  fmt::print(stderr, "{}", trace_of(untraced_, options_.costs, name_of_canister_));
  untraced_.clear();
}

void MessageLog::finish_trace() {
  if (untraced_.empty()) return;
  print_trace_part();
  fmt::print(stderr, "{} instructions in {} ({})\n", with_separators(instructions_), counted(messages_, "message"),
             name_of(options_.costs));
}

void MessageLog::spill_json() {
  if (!spilled_) spilled_.reset(open_temporary_file());
  const std::string& text = json_.text();
  if (std::fwrite(text.data(), 1, text.size(), spilled_.get()) != text.size()) fail_to_spill();
  if (std::fflush(spilled_.get()) != 0) fail_to_spill();
  json_.forget_text();
}

void MessageLog::print_json() const {
  if (std::FILE* file = spilled_.get()) {
    if (std::fseek(file, 0, SEEK_SET) != 0) fail_to_spill();
    std::array<char, 1 << 16> buffer;
    while (std::feof(file) == 0) {
      const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), file);
      if (std::ferror(file) != 0) fail_to_spill();
      fmt::print("{}", std::string_view(buffer.data(), size));
    }
  }
  // This text can have megabytes, which fmt::print would copy. The caller's flush notices a failure.
  std::fwrite(json_.text().data(), 1, json_.text().size(), stdout);
  fmt::print("]");
}

}  // namespace tally::cli
