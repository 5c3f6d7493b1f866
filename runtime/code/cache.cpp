// The process's compiled modules, least recently used first out.
#include <sys/resource.h>
#include <xxhash.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>

#include "runtime/code/program.hpp"
#include "vm/module/source.hpp"

namespace tally {
namespace runtime {
namespace {

/// The options that make one compilation of a module differ from another, packed into a number.
u64 variant_of(const CodeOptions& options) {
  return static_cast<u64>(usable_engine(options.engine)) << 16 | static_cast<u64>(options.costs) << 8 |
         (options.measures_collection && !options.profile ? 16 : 0) |
         (options.profile && options.profile_lines ? 8 : 0) | (options.compile_all ? 4 : 0) |
         (options.lift_method_limits ? 2 : 0) | (options.profile ? 1 : 0);
}

/// However small a module is, its machine code takes a few of the process's 65,530 mappings, and reserves 256 MiB of
/// addresses. The cache may have an eighth of those that a limit allows.
u64 most_modules() {
  rlimit addresses{};
  getrlimit(RLIMIT_AS, &addresses);
  return std::clamp<u64>(addresses.rlim_cur / 8 / (256 << 20), 1, 512);
}

class CodeCache {
 public:
  /// xxHash does not resist crafted collisions, so a hit is confirmed by comparing the bytes.
  template <typename Compile>
  std::shared_ptr<const Program> find_or_add(ByteView source, const CodeOptions& options, Compile compile) {
    if (!options.cache) return compile();
    const u64 key = XXH3_64bits_withSeed(source.data(), source.size(), variant_of(options));
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      const std::shared_ptr<const Program>& program = found->second->program;
      if (text_of(program->source_bytes()) == text_of(source) && variant_of(program->options) == variant_of(options)) {
        ++statistics_.hits;
        entries_.splice(entries_.begin(), entries_, found->second);
        return program;
      }
    }
    ++statistics_.misses;
    lock.unlock();
    std::shared_ptr<const Program> program = compile();
    lock.lock();
    if (const auto found = index_.find(key); found != index_.end()) remove(found->second);
    entries_.push_front({key, program->code->size_in_bytes() + program->info.module_bytes, program});
    index_[key] = entries_.begin();
    statistics_.bytes += entries_.front().bytes;
    ++statistics_.modules;
    trim();
    return program;
  }

  void set_capacity(u64 bytes) {
    const std::lock_guard lock(mutex_);
    capacity_ = bytes;
    trim();
  }
  CodeCacheStatistics statistics() {
    const std::lock_guard lock(mutex_);
    return statistics_;
  }

 private:
  struct Item {
    u64 key;
    u64 bytes;
    std::shared_ptr<const Program> program;
  };

  void remove(std::list<Item>::iterator item) {
    statistics_.bytes -= item->bytes;
    --statistics_.modules;
    index_.erase(item->key);
    entries_.erase(item);
  }
  void trim() {
    while (statistics_.bytes > capacity_ || statistics_.modules > most_modules_) remove(std::prev(entries_.end()));
  }

  std::mutex mutex_;
  u64 capacity_ = u64{512} << 20;
  const u64 most_modules_ = most_modules();
  CodeCacheStatistics statistics_;
  std::list<Item> entries_;
  std::unordered_map<u64, std::list<Item>::iterator> index_;
};

CodeCache& cache() {
  static CodeCache the_cache;
  return the_cache;
}

}  // namespace

std::shared_ptr<const Program> load_program(ByteView source, const CodeOptions& options) {
  return cache().find_or_add(source, options, [&] {
    return std::make_shared<const Program>(vm::to_binary(source), Source::of(source, sha256(source)), options);
  });
}

std::shared_ptr<const Program> load_binary(Bytes binary, const CodeOptions& options) {
  return cache().find_or_add(binary, options, [&] {
    const Source source{sha256(binary)};
    return std::make_shared<const Program>(std::move(binary), source, options);
  });
}

std::shared_ptr<const Program> with_options(std::shared_ptr<const Program> program, const CodeOptions& options) {
  if (program->is_experiment || variant_of(program->options) == variant_of(options)) return program;
  const Bytes& binary = program->module().bytes;
  std::shared_ptr<const Program> other = cache().find_or_add(program->source_bytes(), options, [&] {
    return std::make_shared<const Program>(binary, program->source, options);
  });
  other->add_folders_of(*program);
  return other;
}

std::shared_ptr<const Program> with_profiling(std::shared_ptr<const Program> program, const CodeOptions& options) {
  if (!options.profile || program->options.profile) return program;
  return with_options(std::move(program), options);
}

}  // namespace runtime

void set_code_cache_capacity(std::uint64_t bytes) { runtime::cache().set_capacity(bytes); }
CodeCacheStatistics code_cache_statistics() { return runtime::cache().statistics(); }

}  // namespace tally
