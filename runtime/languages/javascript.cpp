// JavaScript and TypeScript as Azle builds them: QuickJS, with the bundled program in a passive data segment.
#include <algorithm>
#include <mutex>

#include "runtime/languages/quickjs.hpp"
#include "vm/support/text.hpp"

namespace tally::runtime {
namespace {

using vm::Evaluator;

std::string_view bundle_in(const vm::Module& module) {
  std::string_view largest;
  for (const vm::DataSegment& segment : module.data) {
    const std::string_view text = text_of(segment.bytes);
    if (segment.mode == vm::SegmentMode::passive && text.size() > largest.size() &&
        text.find("\n\n// ") != std::string_view::npos)
      largest = text;
  }
  return largest;
}

class JavaScript final : public Language {
 public:
  JavaScript(std::shared_ptr<const vm::Module> module, u32 interpreter)
      : Language(std::move(module)), interpreter_(interpreter) {}

  /// The interpreter's functions are hidden, so that their work is that of the function which it runs.
  [[nodiscard]] vm::Watched watched_in_profile() const override {
    if (!parts().evaluator) return {};
    vm::Watched watched{.evaluator = parts().evaluator, .hidden = std::vector(module_->functions.size(), true)};
    std::fill_n(watched.hidden.begin(), module_->imported_functions, false);
    return watched;
  }

  [[nodiscard]] std::string plain_name(const Symbols& symbols, u32 function) const override {
    return Evaluator::is_evaluated(function) ? parts().bundle->name_of(offset_of(function))
                                             : symbols.function_name(function);
  }

  /// Of the hidden functions, a profile has only an execution's outermost, which is an export or else a callback.
  [[nodiscard]] std::string distinct_name(const Symbols& symbols, u32 function) const override {
    std::string name = plain_name(symbols, function);
    return parts().evaluator && function != interpreter_ && name.starts_with("func[") ? "callback" : name;
  }

  [[nodiscard]] Whose whose(const Symbols& /*symbols*/, u32 function) const override {
    if (!parts().evaluator) return Whose::unknown;
    return Evaluator::is_evaluated(function) && parts().bundle->is_own(offset_of(function)) ? Whose::own
                                                                                            : Whose::library;
  }

  [[nodiscard]] EvaluatedPlace place_of(u32 function) const override {
    return parts().bundle->place_of(offset_of(function));
  }
  [[nodiscard]] u32 line_in_original(u32 function, std::string_view text) const override {
    return parts().bundle->line_in_original(offset_of(function), text);
  }

  [[nodiscard]] std::string note_on_names() const override {
    if (parts().evaluator) return "";
    return parts().bundle
               ? "runs JavaScript on a QuickJS whose structures tally does not know, so these are the functions of Wasm"
               : "runs JavaScript whose text is not in the module, so these are the functions of Wasm";
  }
  [[nodiscard]] std::string note_on_lines() const override { return ""; }

 private:
  /// Either may be null. They are made only for a profile.
  struct Parts {
    std::shared_ptr<const Bundle> bundle;
    std::shared_ptr<const Evaluator> evaluator;
  };

  static u32 offset_of(u32 function) { return function - Evaluator::kFirstEvaluated; }

  [[nodiscard]] const Parts& parts() const {
    std::call_once(parts_made_, [this] {
      const std::string_view text = bundle_in(*module_);
      if (text.empty()) return;
      parts_.bundle = std::make_shared<const Bundle>(text);
      parts_.evaluator = quickjs_evaluator(*module_, interpreter_, parts_.bundle);
    });
    return parts_;
  }

  u32 interpreter_;
  mutable std::once_flag parts_made_;
  mutable Parts parts_;
};

}  // namespace

std::shared_ptr<const Language> as_javascript(const std::shared_ptr<const vm::Module>& module) {
  const std::optional<u32> interpreter = find_quickjs(*module);
  return interpreter ? std::make_shared<const JavaScript>(module, *interpreter) : nullptr;
}

}  // namespace tally::runtime
