#include "tools/cli/script/terminal.hpp"

#include <fmt/format.h>
#include <histedit.h>
#include <langinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>

#include "tools/cli/console/interrupt.hpp"

namespace tally::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kLinesRemembered = 1000;

std::FILE* screen() {
  if (isatty(STDERR_FILENO) != 0) return stderr;
  return isatty(STDOUT_FILENO) != 0 ? stdout : nullptr;
}

fs::path history_file() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state != '\0') return fs::path(state) / "tally/history";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? fs::path(home) / ".local/state/tally/history" : "";
}

/// libedit drops the bytes that its locale cannot read, and scripts are UTF-8 whatever the user's locale is.
EditLine* new_editor(std::FILE* screen) {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("tally", stdin, screen, screen);
}

/// The longest beginning that all the words share. It does not end inside a UTF-8 character.
std::string common_start(const std::vector<std::string>& sorted) {
  const std::string& first = sorted.front();
  auto size = static_cast<std::size_t>(std::ranges::mismatch(first, sorted.back()).in1 - first.begin());
  while (size != 0 && (first[size] & 0xc0) == 0x80) --size;
  return first.substr(0, size);
}

}  // namespace

bool Terminal::is_present() { return isatty(STDIN_FILENO) != 0 && screen() != nullptr; }

Terminal::Terminal()
    : screen_(screen()),
      history_(history_init(), history_end),
      editor_(new_editor(screen_), el_end),
      history_file_(history_file()) {
  if (!history_ || !editor_) throw Error("cannot set up the terminal");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kLinesRemembered);
  history(history_.get(), &event, H_SETUNIQUE, 1);
  if (!history_file_.empty()) history(history_.get(), &event, H_LOAD, history_file_.c_str());

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, history_.get());
  const auto prompt = [](EditLine* asking) { return of(asking).prompt_.data(); };
  el_set(editor, EL_PROMPT, +prompt);
  const auto tab = [](EditLine* asking, int /*key*/) { return of(asking).complete_word(); };
  // The narrow form of this call leaks its copies of the two strings.
  el_wset(editor, EL_ADDFN, L"complete", L"Complete a word", +tab);
  el_set(editor, EL_BIND, "^I", "complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_source(editor, nullptr);
}

Terminal::~Terminal() = default;

Terminal& Terminal::of(EditLine* editor) {
  void* terminal = nullptr;
  el_get(editor, EL_CLIENTDATA, &terminal);
  return *static_cast<Terminal*>(terminal);
}

std::optional<std::string> Terminal::read_line(bool continues) {
  prompt_ = continues ? "  ...> " : "tally> ";
  const char* typed = nullptr;
  for (;;) {
    CtrlC::throw_if_pressed();
    // Otherwise a key that is pressed as the prompt appears would be handled by the terminal's own line editing.
    el_set(editor_.get(), EL_PREP_TERM, 1);
    int size = 0;
    typed = el_gets(editor_.get(), &size);
    if (typed != nullptr) break;
    // Any signal may end the read, and only the end of the input may end the session.
    const bool was_signalled = size < 0 && errno == EINTR;
    std::fputc('\n', screen_);
    if (!was_signalled) return std::nullopt;
  }
  const std::string line = typed;
  remember(line.substr(0, line.find_last_not_of(" \t\r\n") + 1));
  return line.ends_with('\n') ? line : line + '\n';
}

/// The history is a convenience, so a file that cannot be written is no error.
void Terminal::remember(const std::string& line) {
  if (line.empty()) return;
  HistEvent event;
  history(history_.get(), &event, H_ENTER, line.c_str());
  if (history_file_.empty()) return;
  std::error_code ignored;
  fs::create_directories(history_file_.parent_path(), ignored);
  history(history_.get(), &event, H_SAVE, history_file_.c_str());
}

/// Adds what all the candidates share, and lists them if that is nothing. No exception may pass through libedit.
unsigned char Terminal::complete_word() try {
  const LineInfo* line = el_line(editor_.get());
  const auto [start, words] = on_tab(std::string_view(line->buffer, line->cursor));
  if (words.empty()) return CC_ERROR;
  std::string addition = common_start(words).substr(start.size());
  if (words.size() == 1 && !words[0].ends_with('/') && !words[0].starts_with('$')) addition += ' ';
  if (!addition.empty()) return el_insertstr(editor_.get(), addition.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  fmt::print(screen_, "\n{}\n", fmt::join(words, "  "));
  return CC_REDISPLAY;
} catch (const std::exception&) {
  return CC_ERROR;
}

}  // namespace tally::cli
