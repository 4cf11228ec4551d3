#include "client/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <utility>

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

namespace millrace {
namespace {

void writeError(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

}  // namespace

Console::Console()
    : output_(std::cout.rdbuf()), isTerminal_(::isatty(STDERR_FILENO) != 0 && environmentValue("TERM") != "dumb") {}

bool Console::print(std::string_view text) {
  if (isTerminal_) showProgress({});
  // A lock of its own: while a full pipe blocks the output, messages must still get through.
  const std::lock_guard lock(outputMutex_);
  const auto size = static_cast<std::streamsize>(text.size());
  const bool written = output_->sputn(text.data(), size) == size && output_->pubsync() == 0;
  if (!written) failed_ = true;
  return written;
}

void Console::printError(std::string_view text) {
  const std::lock_guard lock(terminalMutex_);
  eraseProgress();
  writeError(text);
}

void Console::tell(std::string_view message) {
  const std::lock_guard lock(terminalMutex_);
  eraseProgress();
  logging::tell(message);
}

void Console::showProgress(std::string_view text) {
  const std::lock_guard lock(terminalMutex_);
  eraseProgress();
  // A background job leaves the terminal to the shell.
  if (!isTerminal_ || text.empty() || ::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return;
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // The cursor goes back to the start, so that text which bypasses the console overwrites the line.
  writeError(printable(text).substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79) + '\r');
  showsProgress_ = true;
}

void Console::eraseProgress() {
  if (std::exchange(showsProgress_, false)) writeError("\r\033[K");
}

}  // namespace millrace
