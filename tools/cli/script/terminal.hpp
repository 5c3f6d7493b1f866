// Lines from a terminal, with editing, history and completion. Only terminal.cpp knows libedit.
#pragma once

#include <cstdio>

#include "tools/cli/script/completion.hpp"

struct editline;
struct history;

namespace tally::cli {

class Terminal {
 public:
  /// Whether standard input is a terminal, and a prompt would be seen.
  static bool is_present();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// A LineSource. Throws Cancelled for Ctrl-C.
  std::optional<std::string> read_line(bool continues);

  /// Given the line up to the cursor.
  std::function<Completion(std::string_view)> on_tab;

 private:
  static Terminal& of(::editline* editor);
  unsigned char complete_word();
  void remember(const std::string& line);

  std::FILE* screen_;
  std::unique_ptr<struct ::history, void (*)(struct ::history*)> history_;
  std::unique_ptr<::editline, void (*)(::editline*)> editor_;
  /// Empty if there is nowhere to keep it.
  std::filesystem::path history_file_;
  std::string prompt_;
};

}  // namespace tally::cli
