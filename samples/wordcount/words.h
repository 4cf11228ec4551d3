#pragma once

#include <string_view>

/// Calls `visit` with each run of bytes other than ASCII white space.
template <class Visit>
void forEachWord(std::string_view text, Visit visit) {
  const auto isSpace = [](unsigned char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    const char* const start = at;
    while (at != end && !isSpace(*at)) ++at;
    if (at != start) visit(std::string_view(start, at));
    while (at != end && isSpace(*at)) ++at;
  }
}
